//! What each line of an interpreted program allocates, counted exactly.
//!
//! The host registers the functions to measure in a [`CodeMap`], and tells each thread's [`Stack`]
//! of calls, lines and allocations. An interpreter that is written in Rust gets the last from
//! [`CountingAllocator`]. A host that knows addresses can also learn from [`live`] what each line
//! retains.
//!
//! ```
//! use jitkit_memprof::{Change, CodeId, CodeMap, Function, Stack};
//!
//! let (mut map, mut stack, area) = (CodeMap::new(), Stack::new(), CodeId(1));
//! map.register(area, Function::new("area", "geometry.toy", 10));
//!
//! stack.call(&map, area);
//! stack.line(&mut map, area, 11);
//! stack.account(Change::allocation(4096).then(Change::release(4000)));
//! stack.leave(&mut map, area);
//!
//! let profile = map.profile();
//! let (line, counts) = profile.tables()[0].lines().next().unwrap();
//! assert_eq!((line, counts.hits, counts.net(), counts.peak), (11, 1, 96, 4096));
//! println!("{}", profile.report());
//! ```

mod allocator;
mod change;
mod code_map;
mod diff;
mod file;
mod function;
pub mod live;
mod profile;
mod report;
mod size;
mod stack;
mod summary;

pub use allocator::{CountingAllocator, drain_allocations};
pub use change::Change;
pub use code_map::{CodeId, CodeMap, RowId, TableId};
pub use diff::Compared;
pub use file::ReadError;
pub use function::Function;
pub use profile::{Counts, Outside, Process, Profile, Table};
pub use report::Report;
pub use size::Size;
pub use stack::{Stack, Suspended};
pub use summary::{Alive, Origin};
