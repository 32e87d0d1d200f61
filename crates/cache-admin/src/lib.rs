//! Looks into jitkit's compile cache, checks it, trims it, and carries it to other machines.
//!
//! Each subcommand of `jitkit cache` is a method of [`Admin`], and is safe while programs use the
//! cache. Each result serializes to the JSON that its subcommand prints.
//!
//! ```
//! use jitkit_cache::{Cache, FunctionCache, Inputs, RawBytes, Settings, Unit};
//! use jitkit_cache_admin::{Admin, Filter, GcOptions};
//!
//! let folder = tempfile::tempdir()?;
//! let settings = Settings::new().dir(folder.path());
//! let cache = FunctionCache::new(settings.open()?, Unit::new("toy", "geometry", "area"), RawBytes);
//! cache.get_or_compile(&Inputs::new().signature("(f64)"), |_| std::io::Result::Ok(vec![0xc3]))?;
//!
//! let admin = Admin::new(&settings)?;
//! let listing = admin.list(&Filter::new().compiler("toy"))?;
//! assert_eq!(listing.entries[0].unit.name(), "area");
//! assert_eq!(admin.gc(GcOptions::new().max_size(0))?.removed, 1);
//! # Ok::<_, Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod admin;
mod bundle;
mod entry;
mod error;
mod explain;
mod export;
mod filter;
mod gc;
mod import;
mod keygen;
mod list;
mod progress;
mod push;
mod serialize;
mod status;
mod verify;
mod walk;

pub use admin::Admin;
pub use entry::Entry;
pub use error::{BundleError, Error};
pub use explain::{Difference, DifferenceKind, Explanation, SharedValue};
pub use export::Exported;
pub use filter::Filter;
pub use gc::{GcOptions, Removal};
pub use import::{ImportOptions, Imported};
pub use keygen::{KEY_WARNING, PublicKey, generate_key};
pub use list::Listing;
pub use progress::{Progress, Step};
pub use push::Pushed;
pub use status::{Contents, RemoteStatus, RootStatus, SettingsSummary, Status};
pub use verify::{Finding, Findings, Repair, VerifyOptions};
