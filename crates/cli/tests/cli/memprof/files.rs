//! Files and folders as they arrive: re-encoded, damaged, or no profiles at all.

use super::sample;
use crate::sandbox::{Sandbox, as_people_save};

#[test]
fn encodings_and_line_ends_make_no_difference() {
    let show = |bytes| Sandbox::new().with("a", bytes).stdout("memprof show a");
    let expected = show(sample().into_bytes());
    for variant in as_people_save(&sample()) {
        assert_eq!(show(variant), expected);
    }
}

#[test]
fn a_folder_stands_for_its_json_files() {
    let sandbox = Sandbox::new().with("all/.partial.json", "{").with("all/notes.txt", "hello");
    let sandbox = sandbox.with("all/old.json/a.json", sample());
    sandbox.assert_fails("memprof show all", 1, "all holds no profiles");
    let sandbox = sandbox.with("all/a.json", sample()).with("all/b.JSON", sample());
    assert_eq!(sandbox.json("memprof show all")["functions"][0]["lines"][0]["hits"], 2);
}

#[test]
fn what_is_no_profile_is_an_error_with_its_name_and_cause() {
    let whole = sample();
    for (bytes, cause) in [
        (&b" \n"[..], ": the file is empty"),
        (b"{\n\"name\": \"gr\xf6\xdfe\"}", ":2: not UTF-8 or UTF-16"),
        (&whole.as_bytes()[..=whole.find('ö').unwrap()], "cut off"),
        (br#"{"format": "jitkit-stats"}"#, "jitkit-stats"),
    ] {
        let sandbox = Sandbox::new().with("all/a.json", &whole).with("all/bad.json", bytes);
        sandbox.assert_fails("memprof show all", 1, "bad.json:");
        sandbox.assert_fails("memprof show all", 1, cause);
    }
}

#[test]
fn a_file_past_the_size_limit_is_refused() {
    let sandbox = Sandbox::new();
    std::fs::File::create(sandbox.path("huge")).unwrap().set_len((256 << 20) + 1).unwrap();
    sandbox.assert_fails("memprof show huge", 1, "huge is larger than 256 MiB");
}
