//! From the lines of a C file that Cython generated to those of its source.
//!
//! Before the code of each statement, Cython writes a comment that starts `/* "module.pyx":12`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use jitkit_refnanny::Report;

use crate::lock;

/// No generated file comes near this size.
const MAX_FILE_LEN: u64 = 1 << 30;

#[derive(Default)]
pub(super) struct SourceMap {
    /// The source's file and line, by the C line of each comment.
    positions: BTreeMap<u32, (String, u32)>,
    /// The C line and the function of each context.
    contexts: BTreeSet<(u32, String)>,
}

impl SourceMap {
    /// The map of a file, read once.
    pub(super) fn of(c_file: &Path) -> Option<Arc<Self>> {
        static MAPS: Mutex<BTreeMap<PathBuf, Arc<SourceMap>>> = Mutex::new(BTreeMap::new());
        let mut maps = lock(&MAPS);
        if !maps.contains_key(c_file) {
            c_file.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_FILE_LEN)?;
            maps.insert(c_file.into(), Self::read(BufReader::new(File::open(c_file).ok()?)).into());
        }
        maps.get(c_file).cloned()
    }

    fn read(text: impl BufRead) -> Self {
        let mut map = Self::default();
        for (number, line) in (1..).zip(text.split(b'\n').map_while(Result::ok)) {
            let line = String::from_utf8_lossy(&line);
            if let Some((file, line)) =
                line.trim().strip_prefix("/* \"").and_then(|rest| rest.rsplit_once("\":"))
            {
                map.positions.extend(line.parse().ok().map(|line| (number, (file.into(), line))));
            } else if let Some((_, call)) = line.split_once("__Pyx_RefNannySetupContext(\"") {
                map.contexts
                    .extend(call.rsplit_once('"').map(|(function, _)| (number, function.into())));
            }
        }
        map
    }

    /// A file that has been generated again since the build would give wrong lines, so the report's
    /// context must stand where the report says.
    pub(super) fn relocate(&self, report: &Report) -> Option<Report> {
        self.contexts.get(&(report.line, report.function.clone()))?;
        let before = |line| self.positions.range(..=line).rev().map(|(_, position)| position);
        let (file, start) = before(report.line).next()?;
        // Code from an included file is charged to the last line of this one.
        let in_file = |line| {
            before(line).find(|(source, _)| source == file).map_or(*start, |(_, line)| *line)
        };
        Some(report.relocated(file, in_file))
    }
}
