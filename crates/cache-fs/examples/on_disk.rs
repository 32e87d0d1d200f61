//! Keeps a function's code in the folder that is given. Run it twice.

use jitkit_cache_core::{BoxError, Cache, FunctionCache, Inputs, RawBytes, Root, Store, Unit};
use jitkit_cache_fs::{DirBackend, DirOptions};

fn main() -> Result<(), BoxError> {
    let root = Root::new(std::env::args_os().nth(1).ok_or("usage: on_disk FOLDER")?);
    let store = Store::new(DirBackend::open(&root, DirOptions::new().max_size(500 << 20))?);
    let cache = FunctionCache::new(store, Unit::new("toy", "geometry", "area"), RawBytes);
    let inputs = Inputs::new().compiler_version("1.0").code("pi * r * r");
    let overload = cache.get_or_compile(&inputs, |_| Ok::<_, BoxError>(vec![0xc3]))?;
    println!("{:?}", overload.origin);
    Ok(())
}
