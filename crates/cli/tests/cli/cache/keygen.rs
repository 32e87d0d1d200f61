//! `jitkit cache keygen`.

use std::fs;

use super::{KEY, machine};
use crate::sandbox::as_people_save;

#[test]
fn each_key_is_new_and_is_read_however_it_was_saved() {
    let sandbox = machine();
    let [id, other] =
        ["a", "b"].map(|it| sandbox.json(&format!("cache keygen {it}"))["key_id"].take());
    assert_ne!(id, other);
    for saved in as_people_save(&fs::read_to_string(sandbox.path("a")).unwrap()) {
        assert_eq!(machine().with("key", saved).json("cache status")["settings"]["key_ids"][0], id);
    }
}

#[test]
fn an_existing_file_is_never_replaced() {
    let sandbox = machine();
    sandbox.assert_fails("cache keygen key", 2, "already exists");
    sandbox.assert_fails("cache keygen new --public key", 2, "already exists");
    assert_eq!(fs::read_to_string(sandbox.path("key")).unwrap(), KEY);
    assert!(!sandbox.path("new").exists());
}

#[cfg(unix)]
#[test]
fn the_file_is_private_and_is_not_made_through_a_link() {
    use std::os::unix::fs::{MetadataExt, symlink};
    let sandbox = machine();
    sandbox.stdout("cache keygen new");
    assert_eq!(fs::metadata(sandbox.path("new")).unwrap().mode() & 0o777, 0o600);
    symlink("target", sandbox.path("link")).unwrap();
    sandbox.assert_fails("cache keygen link", 2, "already exists");
    assert!(!sandbox.path("target").exists());
}
