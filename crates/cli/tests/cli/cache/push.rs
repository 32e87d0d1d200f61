//! `jitkit cache push`, and what `status` says of a remote.

use std::fs;
use std::time::Duration;

use jitkit_cache::{Cache, FunctionCache, Keyring, Overload, Settings, finish_uploads};

use super::{Function, KEY, edit, function, machine};
use crate::sandbox::Sandbox;

fn url(sandbox: &Sandbox, folder: &str) -> String {
    let path = sandbox.path(folder).display().to_string().replace('\\', "/");
    format!("file:///{}", path.trim_start_matches('/'))
}

fn with_remote(sandbox: Sandbox, folder: &str) -> Sandbox {
    let url = url(&sandbox, folder);
    sandbox.with_var("JITKIT_CACHE_REMOTE", &url).with_var("JITKIT_CACHE_REMOTE_TIMEOUT", "60s")
}

fn is_on_remote(sandbox: &Sandbox, function: &Function) -> bool {
    let local = tempfile::tempdir().unwrap();
    let settings = Settings::new().dir(local.path()).remote(url(sandbox, "share"));
    // A busy test machine must not pass for a slow server.
    let settings = settings.remote_timeout(Duration::from_secs(60));
    let store = settings.keyring(Keyring::parse(KEY.as_bytes()).unwrap()).open().unwrap();
    let cache = FunctionCache::new(store, function.unit.clone(), function.compiler());
    cache.load_overload(&function.inputs).is_ok()
}

#[test]
fn what_the_remote_lacks_is_uploaded_and_the_rest_is_left() {
    let sandbox = with_remote(machine(), "share");
    let functions =
        [function("area"), function("tax").with_rate("1"), function("tax").with_rate("2")];
    functions.iter().for_each(|function| drop(function.compile(&sandbox)));
    assert_eq!(sandbox.json("cache push --unit area")["uploaded"], 1);
    let pushed = sandbox.json("cache push");
    assert_eq!([&pushed["uploaded"], &pushed["already_present"], &pushed["missing"]], [2, 1, 0]);
    assert!(functions.iter().all(|function| is_on_remote(&sandbox, function)));
}

#[test]
fn a_remotes_folder_can_be_listed_checked_and_trimmed() {
    let sandbox = with_remote(machine(), "share");
    function("area").compile(&sandbox);
    sandbox.stdout("cache push");
    assert_eq!(sandbox.json("cache list --dir share")["entries"][0]["unit"], "geometry.area");
    assert_eq!(sandbox.json("cache verify --dir share")["intact"], 1);
    let limited = sandbox.with_var("JITKIT_CACHE_MAX_SIZE", "4KiB");
    assert_eq!(limited.json("cache gc --dir share")["removed"], 0, "it has no limit");
    assert_eq!(limited.json("cache clear --dir share")["removed"], 1);
}

#[test]
fn anything_that_stays_missing_is_a_problem() {
    let sandbox = with_remote(machine(), "unmounted/share");
    let record = function("area").compile(&sandbox);
    sandbox.assert_fails("cache push", 1, "still lacks 1 entry");
    assert!(sandbox.run("cache push").stdout.contains("mount it"));

    fs::create_dir(sandbox.path("unmounted")).unwrap();
    edit(record, |bytes| bytes[0] ^= 1);
    assert!(sandbox.run("cache push").stdout.contains("checksum"));
}

#[test]
fn an_entry_that_was_removed_before_its_upload_is_missing_until_the_cache_is_cleared() {
    let sandbox = with_remote(machine(), "unmounted/share");
    sandbox.assert_fails("cache push", 1, "holds no cache");
    let settings = Settings::new().dir(sandbox.path("cache")).key_file(sandbox.path("key"));
    let store = settings.remote(url(&sandbox, "unmounted/share")).open().unwrap();
    let area = function("area");
    FunctionCache::new(store, area.unit.clone(), area.compiler())
        .save_overload(&area.inputs, &Overload::new(vec![1]));
    finish_uploads(Duration::from_secs(60));

    fs::create_dir(sandbox.path("unmounted")).unwrap();
    assert_eq!(sandbox.json("cache status")["unsent"], 1);
    sandbox.stdout("cache gc --max-size 0");
    sandbox.assert_fails("cache push", 1, "still lacks 1 entry");
    sandbox.stdout("cache clear");
    sandbox.stdout("cache push");
}

#[test]
fn it_needs_a_remote_a_secret_key_and_the_right_to_write() {
    machine().assert_fails("cache push", 2, "JITKIT_CACHE_REMOTE");
    let sandbox = with_remote(machine(), "share");
    sandbox.stdout("cache keygen secret --public public");
    let sandbox = sandbox.with_var("JITKIT_CACHE_REMOTE_READ_ONLY", "on");
    sandbox.assert_fails("cache push", 2, "read-only");
    sandbox.with_var("JITKIT_CACHE_KEY_FILE", "public").assert_fails(
        "cache push",
        2,
        "cannot sign",
    );
}

#[test]
fn status_tries_a_write_and_leaves_no_record() {
    let sandbox = with_remote(machine(), "share");
    assert_eq!(sandbox.json("cache status")["remote"]["takes_writes"], true);
    assert_eq!(sandbox.json("cache verify --dir share")["damaged"], serde_json::json!([]));

    let sandbox = sandbox.with("share/jitkit-cache/jitkit.limit", "plenty");
    sandbox.assert_fails("cache status", 1, "cannot write to file://");
    let reader = sandbox.with_var("JITKIT_CACHE_REMOTE_READ_ONLY", "on");
    assert!(reader.json("cache status")["remote"]["takes_writes"].is_null());
}
