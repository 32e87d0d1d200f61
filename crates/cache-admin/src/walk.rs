//! Visits the records of a cache that others may be changing. What vanishes meanwhile is left out.

use std::fs::File;
use std::io;

use jitkit_cache::inspect::{self, Content, Description, Fault};
use jitkit_cache::{Address, ErrorKind, UnitId};
use jitkit_cache_fs::{Listed, Maintenance};

use crate::error::Error;
use crate::progress::{Reporter, Step};

/// How much of a record is read.
#[derive(Clone, Copy)]
pub(crate) enum Depth {
    Metadata,
    EveryByte,
}

/// A record that has passed the checks of its [`Depth`], and the handle that was checked.
pub(crate) struct Opened {
    pub(crate) description: Description,
    pub(crate) file: File,
}

/// Whether a record only notes that its overload proved uncachable here. Such a note is a manifest
/// with no dependency sets. It leads to no code, and says nothing about another machine.
pub(crate) fn is_uncachable_note(description: &Description) -> bool {
    matches!(&description.content, Content::Manifest { sets, .. } if sets.is_empty())
}

/// Calls `visit` with each record, unit by unit.
pub(crate) fn each_record(
    cache: &Maintenance,
    progress: &Reporter,
    step: Step,
    mut visit: impl FnMut(Address<'_>, Listed) -> Result<(), Error>,
) -> Result<(), Error> {
    progress.report(step, 0, None);
    let units = || cache.units().into_iter().flatten();
    let count = || units().flat_map(|unit| cache.records(&unit)).flatten().count() as u64;
    let (mut done, total) = (0, progress.is_wanted().then(count));
    progress.report(step, done, total);
    for unit in cache.units()? {
        for listed in cache.records(&unit)? {
            visit(Address { unit: &unit, key: listed.key }, listed)?;
            done += 1;
            progress.report(step, done, total);
        }
    }
    Ok(())
}

/// The entries of `unit`, and the manifests that lead to them, whose metadata can be read.
pub(crate) fn described<'a>(
    cache: &'a Maintenance,
    unit: &'a UnitId,
) -> Result<impl Iterator<Item = (Listed, Description)> + 'a, Error> {
    Ok(cache.records(unit)?.filter_map(|listed| {
        let opened = open(cache, Address { unit, key: listed.key }, Depth::Metadata)?.ok()?;
        (!is_uncachable_note(&opened.description)).then_some((listed, opened.description))
    }))
}

/// `None` if nothing is at `address`.
pub(crate) fn open(
    cache: &Maintenance,
    address: Address<'_>,
    depth: Depth,
) -> Option<Result<Opened, Fault>> {
    let file = cache.open_record(address).transpose()?.map_err(|error| match error.kind() {
        ErrorKind::Damaged => Fault::Damaged(error.to_string()),
        _ => Fault::Io(io::Error::other(error)),
    });
    Some(file.and_then(|file| {
        let description = match depth {
            Depth::Metadata => inspect::describe(&file, address),
            Depth::EveryByte => inspect::check(&file, address),
        }?;
        Ok(Opened { description, file })
    }))
}
