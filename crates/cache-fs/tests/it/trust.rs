//! Code that someone else could have written is not loaded.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use jitkit_cache_core::*;
use jitkit_cache_fs::{DirBackend, DirOptions};

use crate::scratch::{Scratch, reopen};

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o7777
}

fn chmod(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

#[test]
fn a_folder_is_trusted_by_who_can_write_to_it() {
    let scratch = Scratch::new(DirOptions::new());
    chmod(scratch.root.path(), 0o1777);
    for (mode, shared, trusted) in [
        (0o755, false, true),
        (0o775, false, false),
        (0o775, true, true),
        (0o757, false, false),
        (0o1777, true, false),
    ] {
        chmod(scratch.backend.folder(), mode);
        let options = DirOptions::new().shared_with_group(shared);
        let refusal = (!trusted).then_some(ErrorKind::Untrusted);
        assert_eq!(reopen(&scratch, options).err().map(|it| it.kind()), refusal, "{mode:o}");
        let read_only = DirBackend::open_read_only(&Root::new(scratch.root.path()), options);
        assert_eq!(read_only.err().map(|it| it.kind()), refusal, "{mode:o}");
    }
}

#[test]
fn an_entry_that_is_writable_a_link_or_a_pipe_is_replaced() {
    let scratch = Scratch::new(DirOptions::new());
    let (entry, elsewhere) = (scratch.entry("f"), scratch.root.path().join("elsewhere"));
    scratch.get("f");
    let spoilers: [&dyn Fn(); 3] = [
        &|| chmod(&entry, 0o666),
        &|| fs::rename(&entry, &elsewhere).and_then(|()| symlink(&elsewhere, &entry)).unwrap(),
        &|| {
            fs::remove_file(&entry).unwrap();
            assert!(Command::new("mkfifo").arg(&entry).status().unwrap().success());
        },
    ];
    for spoil in spoilers {
        spoil();
        assert!(matches!(scratch.get("f"), Origin::Compiled(Miss::Damaged(_))));
        assert_eq!(scratch.get("f"), Origin::Loaded);
    }
    assert!(elsewhere.is_file());
}

#[test]
fn a_private_root_stays_private_and_a_shared_one_is_open_to_its_group() {
    let options = DirOptions::new().shared_with_group(true);
    let shared = Scratch::new(options);
    let root = tempfile::tempdir().unwrap();
    let backend = DirBackend::open(&Root::private(root.path()), options).unwrap().into();
    for (scratch, modes) in
        [(shared, [0o664, 0o2775, 0o2775]), (Scratch { root, backend }, [0o600, 0o700, 0o700])]
    {
        scratch.get("f");
        assert_eq!(scratch.get("f"), Origin::Loaded);
        assert_eq!(scratch.entry("f").ancestors().take(3).map(mode).collect::<Vec<_>>(), modes);
    }
}
