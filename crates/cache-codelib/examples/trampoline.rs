//! Caches a jump to a function by name, so that any process can link it to its own address.

use jitkit_cache_codelib::{CodeLibrary, LibraryError, Relocation, make_library_cache};
use jitkit_cache_core::{BoxError, Cache, Inputs, MemoryBackend, Store, Unit};

fn trampoline(target: &str) -> Result<CodeLibrary, LibraryError> {
    let mut library = CodeLibrary::new([0xe9, 0, 0, 0, 0], 16)?;
    library.add_symbol("trampoline", 0)?;
    library.add_relocation(Relocation::new(1, "R_X86_64_PLT32", target, -4))?;
    Ok(library)
}

fn main() -> Result<(), BoxError> {
    let (store, unit) = (Store::new(MemoryBackend::new()), Unit::new("toy", "main", "greet"));
    let cache = make_library_cache("trampoline")?.cache(store, &unit);
    for _ in 0..2 {
        let library =
            cache.get_or_compile(&Inputs::new().target("x86_64"), |_| trampoline("greet"))?;
        println!("{:?}: {:?}", library.origin, library.artifact);
    }
    Ok(())
}
