//! Looking at stored records without loading them, for tools that list, check or copy them.
//!
//! Memory use depends on a record's metadata, which is bounded, and not on its payload. The
//! exception is a remote's folder, whose compressed records are unpacked in memory. Signatures are
//! not checked, so pass only records from a trusted folder.

use std::io::{self, Cursor, Read, Seek};
use std::time::Duration;

use serde::Deserialize;

use crate::format::{
    Head, Kind, Manifest, Stream, Subject, Unreadable, ends_in_magic, seal, unpacked,
};
use crate::key::DependencySet;
use crate::{Address, Dependencies, Fingerprint, Inputs, Key, Unit};

/// What a record says about itself.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Description {
    /// What was compiled.
    pub unit: Unit,
    /// Whether it is an entry or a manifest, and what only that kind has.
    pub content: Content,
    inputs: Inputs,
}

/// The kinds of record.
#[derive(Clone, Debug)]
pub enum Content {
    /// Compiled code.
    #[non_exhaustive]
    Entry {
        /// What the compile looked up.
        dependencies: Dependencies,
        /// How long the compile took.
        compile_time: Duration,
    },
    /// The index from a base key to the entries that have dependencies.
    #[non_exhaustive]
    Manifest {
        /// The dependencies of each, newest first. With none, the record only notes a refusal.
        sets: Vec<Dependencies>,
    },
}

/// Why a record cannot be described.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// No release could load it.
    #[error("{0}")]
    Damaged(String),
    /// Another release wrote it, and may well load it.
    #[error("it has format version {0}")]
    OtherFormat(u16),
    /// The reader failed, so nothing is known of the record.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<Unreadable> for Fault {
    fn from(unreadable: Unreadable) -> Self {
        match unreadable {
            Unreadable::Damaged(why) | Unreadable::Unsigned(why) => Self::Damaged(why),
            Unreadable::OtherFormat(version) => Self::OtherFormat(version),
        }
    }
}

/// The body of either kind.
#[derive(Deserialize)]
struct Body {
    subject: Subject<'static>,
    dependencies: Option<DependencySet>,
    sets: Option<Vec<DependencySet>>,
}

/// Reads the metadata of the record at `address`. That is quick, and misses damage to the payload.
pub fn describe(record: impl Read + Seek, address: Address<'_>) -> Result<Description, Fault> {
    inspect(record, address, false)
}

/// Like [`describe`], after checking every byte against the checksum.
pub fn check(record: impl Read + Seek, address: Address<'_>) -> Result<Description, Fault> {
    inspect(record, address, true)
}

fn inspect(
    mut record: impl Read + Seek,
    address: Address<'_>,
    checks_sum: bool,
) -> Result<Description, Fault> {
    match Stream::open(&mut record) {
        Err(fault @ Fault::OtherFormat(_)) => {
            let inner = unpacked(&mut record, &address.key)?.ok_or(fault)?;
            Description::read(Stream::open(Cursor::new(inner))?, address, checks_sum)
        }
        stream => Description::read(stream?, address, checks_sum),
    }
}

/// Whether the file ends in the magic bytes that every format version has. If not, it is a
/// truncated record or no record at all.
pub fn has_magic(record: impl Read + Seek) -> io::Result<bool> {
    ends_in_magic(record)
}

/// An unsigned manifest with the sets of `newer`, then as many of `older`'s as a manifest holds.
///
/// Returns `None` if `older` already has every set of `newer`, or if the two are not manifests of
/// the same overload.
pub fn merge_manifests(newer: &Description, older: &Description) -> Option<Vec<u8>> {
    let (Content::Manifest { sets: added }, Content::Manifest { sets }) =
        (&newer.content, &older.content)
    else {
        return None;
    };
    let key = older.base_key();
    if newer.base_key() != key || added.iter().all(|set| sets.contains(set)) {
        return None;
    }
    let mut manifest = Manifest::new(
        Subject::new(&older.unit, &older.inputs),
        sets.iter().map(|dependencies| dependencies.set().clone()).collect(),
    );
    added.iter().rev().for_each(|dependencies| manifest.add(dependencies.set()));
    seal(Kind::Manifest, Vec::new(), &Head { key, compile_nanos: 0 }, &manifest).ok()
}

impl Description {
    fn read(
        mut stream: Stream<impl Read + Seek>,
        address: Address<'_>,
        checks_sum: bool,
    ) -> Result<Self, Fault> {
        if checks_sum {
            stream.check_sum()?;
        }
        let (head, body) = stream.metadata::<Body>(&address.key)?;
        let content = match (stream.kind(), body.dependencies, body.sets) {
            (Kind::Entry, Some(set), _) => Content::Entry {
                dependencies: Dependencies::from_set(set),
                compile_time: Duration::from_nanos(head.compile_nanos),
            },
            (Kind::Manifest, _, Some(sets)) => {
                Content::Manifest { sets: sets.into_iter().map(Dependencies::from_set).collect() }
            }
            _ => return Err(Fault::Damaged("its metadata is that of another kind".into())),
        };
        let (unit, inputs) = body.subject.into_parts();
        match unit.id() == address.unit {
            true => Ok(Self { unit, content, inputs }),
            false => Err(Fault::Damaged("it belongs to another unit".into())),
        }
    }

    /// The inputs by name, each with its fingerprint and, if it is fit to show, the start of its text.
    pub fn inputs(&self) -> impl Iterator<Item = (&str, Fingerprint, Option<&str>)> {
        self.inputs.iter().map(|input| (&*input.name, input.fingerprint, input.text.as_deref()))
    }

    /// The text that names the overload in messages.
    pub fn signature(&self) -> Option<&str> {
        self.inputs.signature_text()
    }

    /// The key of the overload. For an entry with dependencies, its manifest is there.
    pub fn base_key(&self) -> Key {
        Key::new(&self.unit, &self.inputs)
    }
}
