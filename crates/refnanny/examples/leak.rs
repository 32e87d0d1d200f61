//! A runtime whose `first` forgets a reference on one path, and the report that it gets.

use jitkit_refnanny::{Host, Nanny};

/// Its objects are addresses, and it keeps their counts elsewhere.
struct Runtime;

impl Host for Runtime {
    type Ref = usize;
    type Type = ();

    fn address(&self, object: usize) -> usize {
        object
    }

    fn increment(&self, _: usize) {}

    fn decrement(&self, _: usize) {}

    fn type_of(&self, _: usize) {}

    fn type_name(&self, (): ()) -> String {
        "list".into()
    }
}

fn main() {
    let (nanny, list) = (Nanny::new(Runtime), Some(0x1000));
    for is_empty in [false, true] {
        let context = nanny.context("first", "list.c", 10);
        context.incref(list, 11);
        if !is_empty {
            context.decref(list, 14);
        }
        println!("{}", context.end().map_or("clean".into(), |report| report.to_string()));
    }
}
