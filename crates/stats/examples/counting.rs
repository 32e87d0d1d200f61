//! Counts how an inline cache for attributes fares, and prints the totals.

use jitkit_stats::Family;

jitkit_stats::family! {
    /// Why an attribute load could not be specialized.
    enum LoadAttr("load_attr") {
        Property = "property",
    }
}

fn main() {
    let ((), counted) = jitkit_stats::thread_delta(|| {
        (0..100)
            .for_each(|n| if n % 10 == 0 { LoadAttr::Property.fail() } else { LoadAttr::hit() });
    });
    let load_attr = counted.family("load_attr");
    println!("{} hits, and failures: {:?}", load_attr.counts.hit, load_attr.failure_kinds);
}
