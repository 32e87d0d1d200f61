//! A cache in a temporary root.

use std::path::PathBuf;
use std::sync::Arc;

use jitkit_cache_core::*;
use jitkit_cache_fs::{DirBackend, DirOptions};
use tempfile::TempDir;

pub(crate) struct Scratch {
    pub(crate) root: TempDir,
    pub(crate) backend: Arc<DirBackend>,
}

impl Scratch {
    pub(crate) fn new(options: DirOptions) -> Self {
        let root = TempDir::new().unwrap();
        let backend = DirBackend::open(&Root::new(root.path()), options).unwrap().into();
        Self { root, backend }
    }

    /// Gets function `name`, whose code fills one 4 KiB block.
    pub(crate) fn get(&self, name: &str) -> Origin {
        let code = name.bytes().cycle().take(3000).collect::<Vec<u8>>();
        let cache = FunctionCache::new(Store::new(self.backend.clone()), unit(name), RawBytes);
        let overload = cache.get_or_compile(&Inputs::new(), |_| Ok::<_, ()>(code.clone())).unwrap();
        assert_eq!(overload.artifact, code);
        overload.origin
    }

    pub(crate) fn entry(&self, name: &str) -> PathBuf {
        let unit = unit(name);
        self.backend.path(unit.id()).unwrap().join(Key::new(&unit, &Inputs::new()).to_string())
    }
}

pub(crate) fn unit(name: &str) -> Unit {
    Unit::new("toy", "m", name)
}

/// Makes the present process open the root again.
pub(crate) fn reopen(scratch: &Scratch, options: DirOptions) -> Result<DirBackend, Error> {
    DirBackend::open(&Root::new(scratch.root.path()), options)
}
