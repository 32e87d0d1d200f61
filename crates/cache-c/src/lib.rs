//! The C interface of jitkit's compile cache, as a static and a shared library.
//!
//! `./install PREFIX` builds both, and installs them with `jitkit.h`, a pkg-config file and a CMake
//! package. Rust programs want `jitkit-cache` instead; this is the first step of a C program:
//!
//! ```no_run
//! use jitkit_cache_c::{jitkit_cache_free, jitkit_cache_open};
//!
//! let mut cache = std::ptr::null_mut();
//! // SAFETY: Null settings are those of the environment, and `cache` can be written.
//! unsafe {
//!     assert!(jitkit_cache_open(std::ptr::null(), &mut cache).is_null());
//!     jitkit_cache_free(cache);
//! }
//! ```
//!
//! # Safety
//!
//! Each pointer is null or valid: a handle is not yet freed, a text ends in a zero, and bytes have
//! the length given. A handle that is passed as `*mut` is used by one thread at a time.

#![expect(unsafe_code, reason = "each function takes C's pointers")]
#![expect(clippy::missing_safety_doc, reason = "one rule holds for all, and stands above")]

mod boundary;
mod cache;
mod error;
mod inputs;
#[cfg(target_os = "linux")]
mod llvm;
mod lookup;
mod settings;

pub use cache::*;
pub use error::*;
pub use inputs::*;
#[cfg(target_os = "linux")]
pub use llvm::*;
pub use lookup::*;
pub use settings::*;
