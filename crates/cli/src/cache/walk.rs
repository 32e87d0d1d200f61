//! Visits the records of a cache that others may be changing. What vanishes meanwhile is left out.

use std::fs::File;
use std::io;

use jitkit_cache::inspect::{self, Description, Fault};
use jitkit_cache::{Address, ErrorKind, UnitId};
use jitkit_cache_fs::{Listed, Maintenance};

use super::error::Error;
use super::progress;

/// How much of a record is read.
#[derive(Clone, Copy)]
pub(super) enum Depth {
    Metadata,
    EveryByte,
}

/// A record that has passed the checks of its [`Depth`], and the handle that was checked.
pub(super) struct Opened {
    pub(super) description: Description,
    pub(super) file: File,
}

/// Calls `visit` with each record, unit by unit, under a progress bar.
pub(super) fn each_record(
    cache: &Maintenance,
    doing: &'static str,
    mut visit: impl FnMut(Address<'_>, Listed) -> Result<(), Error>,
) -> Result<(), Error> {
    let (bar, units) = (progress::of_records(doing), cache.units()?);
    if !bar.is_hidden() {
        bar.set_length(units.iter().flat_map(|it| cache.records(it)).flatten().count() as u64);
    }
    for unit in &units {
        for listed in cache.records(unit)? {
            visit(Address { unit, key: listed.key }, listed)?;
            bar.inc(1);
        }
    }
    Ok(())
}

/// The records of `unit` whose metadata can be read.
pub(super) fn described<'a>(
    cache: &'a Maintenance,
    unit: &'a UnitId,
) -> Result<impl Iterator<Item = (Listed, Description)> + 'a, Error> {
    Ok(cache.records(unit)?.into_iter().filter_map(|listed| {
        let opened = open(cache, Address { unit, key: listed.key }, Depth::Metadata)?.ok()?;
        Some((listed, opened.description))
    }))
}

/// `None` if nothing is at `address`.
pub(super) fn open(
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
