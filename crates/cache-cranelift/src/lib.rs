//! A persistent compile cache for any [`cranelift_module::Module`].
//!
//! Replace `module.define_function(id, &mut context)` with
//! [`cache.define_function(&mut module, id, &mut context)`](CraneliftCache::define_function), and
//! the next process loads the machine code instead of compiling it.
//!
//! ```no_run
//! use jitkit_cache_cranelift::{CraneliftCache, Origin};
//! # fn define(
//! #     mut module: cranelift_jit::JITModule,
//! #     id: cranelift_module::FuncId,
//! #     mut context: cranelift_codegen::Context,
//! # ) -> Result<(), Box<dyn std::error::Error>> {
//!
//! let cache = CraneliftCache::new(jitkit_cache::open()?, "my-language");
//! if let Origin::Compiled(why) = cache.define_function(&mut module, id, &mut context)? {
//!     eprintln!("compiled: {why}");
//! }
//! # Ok(())
//! # }
//! ```

#![forbid(unsafe_code)]
#![expect(clippy::result_large_err, reason = "`ModuleError` is what `Module` returns")]

mod cache;
mod hash_bytes;
mod key;
mod library;
mod refusal;
mod reloc_kind;
mod symbol;

pub use cache::CraneliftCache;
pub use jitkit_cache_core::{Miss, Origin, Store};
