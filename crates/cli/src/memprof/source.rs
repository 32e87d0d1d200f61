//! Finds on this machine the text of the functions that came without it.

use std::fs;
use std::path::{Path, PathBuf};

use jitkit_memprof::{Counts, Profile, Table};

use crate::input::{self, Limit, encoding};

const LIMIT: Limit = Limit { mebibytes: 16, of: "a source file" };
/// Ranges may overlap, so a small profile could ask for a large file many times over.
const MAX_ADDED_BYTES: usize = 256 << 20;

/// Returns the files that it read. A function whose text cannot be had stays as it is.
pub(super) fn add_missing(profile: &mut Profile) -> Vec<PathBuf> {
    let (mut files_read, mut added_bytes) = (Vec::new(), 0);
    // Tables come in order of file, so one at a time is enough to read each once.
    let (mut file, mut lines) = (PathBuf::new(), Vec::new());
    profile.add_missing_source(|table| {
        if added_bytes > MAX_ADDED_BYTES {
            return Vec::new();
        }
        if file != Path::new(table.function().file()) {
            file = table.function().file().into();
            lines = numbered_lines(&file)
                .inspect(|_| files_read.push(file.clone()))
                .unwrap_or_default();
        }
        let text = excerpt(table, &lines).unwrap_or_default();
        added_bytes += text.iter().map(|line| size_of::<String>() + line.len()).sum::<usize>();
        text.to_vec()
    });
    files_read
}

/// Each line at the index of its number, after an empty line 0.
fn numbered_lines(path: &Path) -> Option<Vec<String>> {
    // A read of a pipe or a device could block for ever. So could one of the kernel's files, which
    // pass for regular and empty.
    fs::metadata(path).ok().filter(|it| it.is_file() && it.len() > 0)?;
    let mut bytes = Vec::new();
    input::read(path, LIMIT, &mut bytes).ok()?;
    let text = encoding::decode(&bytes).text;
    Some([""].into_iter().chain(text.lines()).map(String::from).collect())
}

fn excerpt<'a>(table: &Table, lines: &'a [String]) -> Option<&'a [String]> {
    let function = table.function();
    let measured = table.lines().filter(|(_, counts)| *counts != Counts::default());
    let last_measured = measured.last().map_or(0, |(line, _)| line).max(function.first_line());
    // A file that ends before a line that ran is not the one that was measured.
    lines.get(last_measured as usize)?;
    let last = function.last_line().unwrap_or(last_measured) as usize;
    lines.get(function.first_line() as usize..=last.min(lines.len() - 1))
}
