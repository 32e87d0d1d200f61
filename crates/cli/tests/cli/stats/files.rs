//! Files and folders as they arrive: re-encoded, decorated, damaged, or no dumps at all.

use serde_json::json;

use super::{cpython_dump, jitkit_dump};
use crate::sandbox::{Sandbox, as_people_save};

fn both_formats() -> [String; 2] {
    let figures = "    opcode[CALL].specialization.hit : 120\n";
    [jitkit_dump(json!({"call": {"hit": 120}, "größe": {"miss": 1}})), cpython_dump(13, figures)]
}

#[test]
fn encodings_line_ends_and_banners_make_no_difference() {
    for text in both_formats() {
        let expected = Sandbox::new().with("dump", &text).json("stats show dump");
        let banner = [b"{\"log\": 1}\nR\xe9sultats: 3\n\n", text.as_bytes()].concat();
        for variant in as_people_save(&text).into_iter().chain([banner]) {
            assert_eq!(Sandbox::new().with("dump", variant).json("stats show dump"), expected);
        }
    }
}

#[test]
fn a_name_in_another_code_page_is_an_error_with_its_line() {
    let dump = b"banner\n{\"format\": \"jitkit-stats\",\n\"families\": {\"gr\xf6\xdfe\": {}}}";
    Sandbox::new().with("dump", dump).assert_fails("stats show dump", 1, "dump:3: not UTF-8");
}

#[test]
fn a_file_cut_in_mid_line_is_an_error_with_its_line() {
    for text in both_formats() {
        let cut = format!("banner\n{}", &text[..text.find("120").unwrap() + 2]);
        let sandbox = Sandbox::new().with("dump", &cut);
        sandbox.assert_fails("stats show dump", 1, &format!("dump:{}: ", cut.lines().count()));
        sandbox.assert_fails("stats show dump", 1, "cut off");
    }
}

#[test]
fn what_is_no_dump_is_an_error_with_its_line() {
    for (text, message) in [
        ("", "dump:1: the file is empty"),
        ("\nname: 1\nsize: 2\n", "dump:2: neither"),
        ("{\"name\": \"app\"}", "dump:1: neither"),
        (&cpython_dump(13, "Segmentation fault\n"), "dump:3: not a line"),
        (&cpython_dump(12, "opcode[25].specialization.hit : 99999999999999999999\n"), "dump:3: "),
        (&format!("opcode[25].specialization.hit : 1\n{}", cpython_dump(12, "")), "beginning"),
    ] {
        Sandbox::new().with("all/dump", text).assert_fails("stats show all", 1, message);
    }
}

#[test]
fn a_folder_is_summed_without_its_dot_files_and_subfolders() {
    let [ours, cpython] = both_formats();
    let sandbox = Sandbox::new().with("all/.partial", "{").with("all/old/a", &ours);
    sandbox.assert_fails("stats show all", 1, "all holds no dumps");
    let sandbox = sandbox.with("all/a", ours).with("all/b", cpython);
    assert_eq!(sandbox.json("stats show all")["families"]["call"]["hit"], 240);
}

#[test]
fn a_file_past_the_size_limit_is_refused() {
    let sandbox = Sandbox::new();
    std::fs::File::create(sandbox.path("huge")).unwrap().set_len((256 << 20) + 1).unwrap();
    sandbox.assert_fails("stats show huge", 1, "huge is larger than 256 MiB");
}
