//! Turns the command line into a list of files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Result, bail};

/// Each file once, however often it is named or linked to, and each path that could not be read.
///
/// A folder stands for the `.clif` files at any depth below it, in sorted order.
pub(crate) fn find(arguments: &[PathBuf]) -> Vec<(PathBuf, Result<()>)> {
    let mut search = Search::default();
    for argument in arguments {
        search.visit(argument);
    }
    if search.found.is_empty() {
        return arguments.iter().map(|folder| (folder.clone(), nothing_found())).collect();
    }
    search.found
}

fn nothing_found() -> Result<()> {
    bail!("no .clif files in this folder")
}

#[derive(Default)]
struct Search {
    seen: HashSet<PathBuf>,
    found: Vec<(PathBuf, Result<()>)>,
}

impl Search {
    fn visit(&mut self, path: &Path) {
        if let Err(error) = self.try_visit(path) {
            self.found.push((path.to_owned(), Err(error.into())));
        }
    }

    fn try_visit(&mut self, path: &Path) -> io::Result<()> {
        // A pipe has no canonical path. A missing file is reported when it is read.
        if !self.seen.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned())) {
            return Ok(());
        }
        if !path.is_dir() {
            self.found.push((path.to_owned(), Ok(())));
            return Ok(());
        }
        let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
        let mut children = entries.collect::<io::Result<Vec<_>>>()?;
        children.sort();
        for child in children {
            if child.is_dir() || child.extension().is_some_and(|e| e.eq_ignore_ascii_case("clif")) {
                self.visit(&child);
            }
        }
        Ok(())
    }
}
