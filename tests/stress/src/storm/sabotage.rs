//! What is done to the cache behind its workers' backs. Any act may lose a race, and is then lost.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use fastrand::Rng;

use super::tally::Fact;
use crate::audit;
use crate::compiler::MAPPED;
use crate::sandbox::MAX_SIZE;

pub(super) struct Saboteur {
    folder: PathBuf,
    rng: Rng,
    /// Takes up the rest of the disk while it exists. It is `None` unless the disk is a small one.
    filler: Option<PathBuf>,
}

impl Saboteur {
    pub(super) fn new(root: &Path, rng: Rng, may_fill: bool) -> Self {
        Self { folder: audit::folder(root), rng, filler: may_fill.then(|| root.join("filler")) }
    }

    pub(super) fn strike(&mut self) -> Option<Fact> {
        let roll = self.rng.u32(..1000);
        let done = match &self.filler {
            Some(filler) if roll < 250 && filler.exists() => {
                fs::remove_file(filler).map(|()| Fact::DiskFilledOrFreed)
            }
            Some(filler) if roll < 50 => {
                let is_full = fs::write(filler, vec![0; 2 * MAX_SIZE as usize + 1]).is_err();
                return is_full.then_some(Fact::DiskFilledOrFreed);
            }
            _ if roll < 950 => self.damage().map(|()| Fact::Damage),
            _ if roll < 998 => return self.set_clock_back(),
            _ => fs::remove_dir_all(&self.folder).map(|()| Fact::Damage),
        };
        done.ok()
    }

    /// Any file but a lock or a temporary, which `gc` would then rightly take for someone else's.
    fn damage(&mut self) -> io::Result<()> {
        let mut files = audit::files(&self.folder);
        files.retain(|file| audit::is_record(file) || file.parent() == Some(&self.folder));
        let [victim, other] = [(); 2].map(|()| self.rng.choice(&files));
        let (victim, other) = victim.zip(other).ok_or(io::ErrorKind::NotFound)?;
        let mut bytes = fs::read(victim)?;
        let at = self.rng.usize(..bytes.len().max(1));
        match (self.rng.u8(..5), bytes.get_mut(at)) {
            (0, Some(byte)) => *byte ^= 1 << self.rng.u8(..8),
            (1, _) => bytes.truncate(at),
            (2, _) => bytes[at..].fill(0),
            (3, _) => bytes = fs::read(other)?,
            _ => return fs::remove_file(victim),
        }
        // To change a mapped file in place is to crash its reader, as the docs warn.
        let unit = victim.parent().and_then(Path::file_name).unwrap_or_default();
        let is_mapped = unit.as_encoded_bytes().starts_with(MAPPED.as_bytes());
        if is_mapped {
            fs::remove_file(victim)?;
        }
        File::options()
            .write(true)
            .truncate(true)
            .create_new(is_mapped)
            .open(victim)?
            .write_all(&bytes)
    }

    /// The cache meets the wall clock only in the times of files, so it is those that move forward.
    fn set_clock_back(&mut self) -> Option<Fact> {
        let step = Duration::from_secs(1 << self.rng.u32(..30));
        let shift = |file: &PathBuf| {
            let file = File::open(file)?;
            file.set_modified(file.metadata()?.modified()?.min(SystemTime::now()) + step)
        };
        let shifted = audit::files(&self.folder).iter().flat_map(shift).count();
        (shifted > 0).then_some(Fact::ClockSetBack)
    }
}

impl Drop for Saboteur {
    fn drop(&mut self) {
        let _ = self.filler.as_ref().map(fs::remove_file);
    }
}
