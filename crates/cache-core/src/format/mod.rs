//! How entries and manifests are stored. Both are *records*: a payload, metadata and a trailer.

mod blob;
mod metadata;
mod parcel;
mod record;
mod signature;
mod stream;
mod tail;
mod trailer;

pub use blob::{Blob, Payload};
pub(crate) use metadata::{Entry, Head, Manifest, Subject};
pub(crate) use parcel::pack;
pub(crate) use record::{Kind, Record, Unreadable, seal};
pub(crate) use stream::{Stream, ends_in_magic, unpacked};
pub(crate) use tail::Tail;

/// The version of the record format that this release writes. A parcel has the next number.
const FORMAT_VERSION: u16 = 1;

/// The size of the largest record: 4 GiB. A larger artifact is compiled each time.
pub const MAX_RECORD_LEN: u64 = 4 << 30;

/// The size of the largest metadata: room for some hundred thousand dependencies.
const MAX_METADATA_LEN: usize = 16 << 20;
