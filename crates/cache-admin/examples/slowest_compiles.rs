//! Prints the ten entries that took longest to compile, in the cache that the environment names.

use std::cmp::Reverse;

use jitkit_cache::Settings;
use jitkit_cache_admin::{Admin, Error, Filter};

fn main() -> Result<(), Error> {
    let mut entries = Admin::new(&Settings::from_env()?)?.list(&Filter::new())?.entries;
    entries.sort_by_key(|entry| Reverse(entry.compile_time));
    for entry in entries.iter().take(10) {
        let signature = entry.signature.as_deref().unwrap_or_default();
        println!("{:>10.1?}  {}{signature}", entry.compile_time, entry.unit);
    }
    Ok(())
}
