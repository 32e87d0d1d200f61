//! Relocatable machine code for jitkit's compile cache.
//!
//! A [`CodeLibrary`] is object code, symbols and relocations by name, so it means the same in any
//! process. [`make_library_cache`] gives each unit a cache of them beside its function cache, for
//! code such as a wrapper or a trampoline.
//!
//! ```
//! use jitkit_cache_codelib::{CodeLibrary, LibraryError, Relocation, make_library_cache};
//! use jitkit_cache_core::{Cache, Inputs, MemoryBackend, Origin, Store, Unit};
//!
//! let wrappers = make_library_cache("wrapper")?;
//! let cache = wrappers.cache(Store::new(MemoryBackend::new()), &Unit::new("toy", "main", "greet"));
//!
//! let inputs = Inputs::new().signature("()").target("x86_64");
//! let compile = |_: &mut _| {
//!     let mut library = CodeLibrary::new([0xe9, 0, 0, 0, 0], 16)?;
//!     library.add_symbol("greet_wrapper", 0)?;
//!     library.add_relocation(Relocation::new(1, "R_X86_64_PLT32", "greet", -4))?;
//!     Ok::<_, LibraryError>(library)
//! };
//! cache.get_or_compile(&inputs, compile)?;
//! assert_eq!(cache.get_or_compile(&inputs, compile)?.origin, Origin::Loaded);
//! # Ok::<_, Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod cache;
mod library;
mod payload;
mod prefix;

pub use cache::{LibraryCache, LibraryCacheFactory, LibraryCacheImpl, make_library_cache};
pub use library::{CodeLibrary, LibraryError, Relocation};
pub use prefix::PrefixError;
