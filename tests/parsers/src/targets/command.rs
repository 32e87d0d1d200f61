//! Runs `jitkit` in this process, which is the only way to the parsers that the command keeps private.

use std::ffi::OsString;
use std::fs;

use tempfile::TempDir;

/// A temporary folder for one input.
pub(super) struct Folder(TempDir);

impl Folder {
    pub(super) fn new() -> Self {
        Self(TempDir::new().expect("a temporary folder"))
    }

    pub(super) fn with(self, name: &str, content: &[u8]) -> Self {
        fs::write(self.0.path().join(name), content).expect("room for an input");
        self
    }

    /// Whether `jitkit ARGS` succeeds. A word such as `@dump` is that name in this folder.
    pub(super) fn jitkit(&self, args: &str) -> bool {
        let word = |word: &str| match word.strip_prefix('@') {
            Some(name) => self.0.path().join(name).into(),
            None => OsString::from(word),
        };
        match jitkit_cli::run(["jitkit"].into_iter().chain(args.split(' ')).map(word)) {
            0 => true,
            1 => false,
            status => panic!("`jitkit {args}` gave {status}, but a bad file is no wrong use"),
        }
    }
}
