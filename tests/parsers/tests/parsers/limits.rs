//! Input past a limit that the docs state is refused, with little memory and little work.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{FileExt, PermissionsExt};

use jitkit_cache::{Address, DirBackend, DirOptions, Inputs, Key, MAX_RECORD_LEN, Root, Unit};
use jitkit_test_parsers::forge::{self, Kind};
use tempfile::TempDir;

use crate::{PROGRAM, command};

const MIB: u64 = 1 << 20;
/// A sparse file of this size costs nothing to make, and far more than [`CAPS`] allow to read.
const HUGE: u64 = 500 << 30;
/// 200 MiB of address space, and 20 seconds of the processor, which a loaded machine does not shorten.
const CAPS: &str = "ulimit -v 204800; ulimit -t 20";

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// Adds a file of `hole` zeros and then `tail`.
    fn with(self, name: &str, hole: u64, tail: &[u8]) -> Self {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let file = File::create(path).unwrap();
        file.set_permissions(Permissions::from_mode(0o644)).unwrap();
        file.set_len(hole).and_then(|()| file.write_all_at(tail, hole)).unwrap();
        self
    }

    /// Whether the program succeeds under the caps, and all that it prints.
    fn run(&self, args: &str) -> (bool, String) {
        let mut command = command("sh");
        command.args(["-ec", &format!("{CAPS}; {args} 2>&1"), PROGRAM]).current_dir(&self.0);
        let output = command.env("JITKIT_CACHE_DIR", ".").output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout).into_owned();
        assert!(matches!(output.status.code(), Some(0..=2)), "{}: {printed}", output.status);
        (output.status.success(), printed)
    }

    #[track_caller]
    fn refuses(&self, args: &str, cause: &str) {
        let (succeeded, printed) = self.run(args);
        assert!(!succeeded && printed.contains(cause), "{args}: {printed}");
    }
}

/// Calls `with` on the address of the overload that the program's `load` asks for.
fn at_address<T>(with: impl FnOnce(Address<'_>) -> T) -> T {
    let unit = Unit::new("", "toy", "f");
    with(Address { unit: unit.id(), key: Key::new(&unit, &Inputs::new()) })
}

#[track_caller]
fn check_record(hole: u64, tail: &[u8], cause: &str) {
    let folder = Folder::new();
    DirBackend::open(&Root::new(folder.0.path()), DirOptions::new()).unwrap();
    let folder = folder.with(&at_address(|it| format!("jitkit-cache/{it}")), hole, tail);
    folder.refuses(r#""$0" jitkit cache verify"#, cause);
    folder.refuses(r#""$0" load"#, cause);
}

#[test]
fn a_record_over_4_gib() {
    for len in [MAX_RECORD_LEN + 1, HUGE] {
        let payload_len = len - forge::TRAILER_LEN as u64;
        check_record(payload_len, &forge::trailer(Kind::Entry, payload_len, 0), "too large");
    }
}

#[test]
fn metadata_over_16_mib() {
    for len in [16 * MIB + 1, 3 << 30] {
        check_record(len, &forge::trailer(Kind::Entry, 0, len as u32), "its length");
    }
}

#[test]
fn metadata_that_is_nested_deeply_or_claims_more_than_it_has() {
    // MessagePack for the value of a field `x`: arrays in arrays; 4 GiB of text, of bytes, of items.
    let claims = [0xdb, 0xc6, 0xdd].map(|tag| vec![tag, 0xff, 0xff, 0xff, 0xff]);
    for value in [vec![0x91; MIB as usize]].into_iter().chain(claims) {
        let metadata = [&b"\x81\xa1x"[..], &value].concat();
        check_record(0, &forge::record(Kind::Entry, &[], &metadata), "malformed");
    }
}

#[test]
fn a_key_file_over_64_kib() {
    for len in [(64 << 10) + 1, HUGE] {
        let folder = Folder::new().with("keys", len, b"");
        folder.refuses(r#"JITKIT_CACHE_KEY_FILE=keys "$0" load"#, "larger than 64 KiB");
    }
}

#[test]
fn a_dump_or_a_profile_over_256_mib() {
    for len in [256 * MIB + 1, HUGE] {
        let folder = Folder::new().with("input", len, b"");
        folder.refuses(r#""$0" jitkit stats show input"#, "larger than 256 MiB");
        folder.refuses(r#""$0" jitkit memprof show input"#, "larger than 256 MiB");
    }
}

/// A profile of one function in the file `source`.
fn profile(last_line: u32) -> Vec<u8> {
    let function = format!(
        r#"{{"name": "f", "file": "source", "first_line": 1, "last_line": {last_line}, "lines": []}}"#
    );
    format!(r#"{{"format": "jitkit-memprof", "version": 1, "functions": [{function}]}}"#).into()
}

#[test]
fn a_profile_of_over_ten_million_lines() {
    for lines in [10_000_001, u32::MAX] {
        let folder = Folder::new().with("input", 0, &profile(lines));
        folder.refuses(r#""$0" jitkit memprof show input"#, "more than 10000000 lines");
    }
}

#[test]
fn a_source_file_over_16_mib_is_left_out_of_a_listing() {
    for (len, is_listed) in [(100, true), (16 * MIB + 1, false), (HUGE, false)] {
        let folder = Folder::new().with("input", 0, &profile(1)).with("source", 0, b"def f():\n");
        let source = File::options().write(true).open(folder.0.path().join("source")).unwrap();
        source.set_len(len).unwrap();
        let (succeeded, listing) = folder.run(r#""$0" jitkit memprof show input"#);
        assert_eq!((succeeded, listing.contains("def f")), (true, is_listed), "{listing}");
    }
}

#[track_caller]
fn check_bundle(bundle: &[u8], cause: &str) {
    let folder = Folder::new().with("bundle", 0, bundle);
    folder.refuses(r#""$0" jitkit cache import bundle --limit 10M"#, cause);
    assert!(!folder.0.path().join("jitkit-cache").exists());
}

#[test]
fn a_bundles_chunk_over_256_kib() {
    for len in [(256 << 10) + 1, u32::MAX] {
        check_bundle(&[forge::bundle_header(), len.to_le_bytes().into()].concat(), "altered");
    }
}

#[test]
fn a_bundles_window_over_8_mib() {
    for window_log in [24, 30] {
        // A zstd frame that states its window, and has one raw block: the content of no records.
        let frame = [0x28, 0xb5, 0x2f, 0xfd, 0, (window_log - 10) << 3, 0b1001, 0, 0, 0];
        check_bundle(&forge::bundle(&frame), "too much memory");
    }
}

#[test]
fn a_bundles_record_over_4_gib() {
    let content = at_address(|it| forge::item_head(it, MAX_RECORD_LEN + 1));
    check_bundle(&forge::bundle(&forge::compressed(&content)), "malformed");
}

#[test]
fn a_bundle_that_expands_past_the_size_limit() {
    let item = [at_address(|it| forge::item_head(it, MIB)), vec![0; MIB as usize]].concat();
    // Frames may follow each other, so this stands for 50 GiB.
    let data = forge::compressed(&item).repeat(50 << 10);
    check_bundle(&forge::bundle(&data), "expands to more than");
}
