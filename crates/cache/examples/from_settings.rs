//! "Compiles" its argument through the cache that the `JITKIT_*` variables describe.

use jitkit_cache::{BoxError, Cache, FunctionCache, Inputs, RawBytes, Unit};

fn main() -> Result<(), BoxError> {
    let source = std::env::args().nth(1).ok_or("usage: from_settings SOURCE")?;
    let cache = FunctionCache::new(jitkit_cache::open()?, Unit::new("toy", "main", "f"), RawBytes);
    let inputs = Inputs::new().compiler_version("1.0").code(&source);
    let compile = |_: &mut _| Ok::<_, BoxError>(source.to_uppercase().into_bytes());
    println!("{:?}", cache.get_or_compile(&inputs, compile)?.origin);
    Ok(())
}
