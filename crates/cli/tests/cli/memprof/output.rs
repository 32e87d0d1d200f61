//! `--output`.

use std::fs;

use serde_json::json;

use super::{holding, line, sample};
use crate::sandbox::Sandbox;

#[test]
fn each_form_replaces_the_file_with_what_it_would_print() {
    let sandbox = Sandbox::new().with("a", sample()).with("out", "old\n".repeat(9999));
    for form in ["", "--json", "--html"] {
        assert_eq!(sandbox.stdout(&format!("memprof show a {form} -o out")), "");
        let printed = sandbox.stdout(&format!("memprof show a {form} -o -"));
        assert_eq!(fs::read_to_string(sandbox.path("out")).unwrap(), printed);
    }
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 2);
}

#[test]
fn neither_a_profile_nor_a_source_that_was_read_is_overwritten() {
    let function =
        json!({"name": "f", "file": "app.py", "first_line": 1, "lines": [line(1, 8, 0, 8)]});
    let sandbox = holding(function).with("app.py", "pass\n").with("all/a.json", sample());
    for output in ["p.json", "all/../p.json", "all/a.json", "app.py"] {
        let before = fs::read(sandbox.path(output)).unwrap();
        let args = format!("memprof show p.json all --output {output}");
        sandbox.assert_fails(&args, 2, "is one of the inputs");
        assert_eq!(fs::read(sandbox.path(output)).unwrap(), before);
    }
}

#[cfg(unix)]
#[test]
fn a_link_is_followed_and_permissions_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let sandbox = Sandbox::new().with("a", sample()).with("page", "");
    symlink("a", sandbox.path("to-input")).unwrap();
    sandbox.assert_fails("memprof show a -o to-input", 2, "is one of the inputs");

    symlink("page", sandbox.path("to-page")).unwrap();
    fs::set_permissions(sandbox.path("page"), PermissionsExt::from_mode(0o640)).unwrap();
    sandbox.stdout("memprof show a -o to-page");
    let page = fs::metadata(sandbox.path("page")).unwrap();
    assert_eq!((page.len() > 0, page.permissions().mode() & 0o777), (true, 0o640));
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_midway_leaves_the_old_file_and_no_other() {
    let sandbox = Sandbox::new().with("a", sample()).with("out", "old");
    let script = r#"trap "" XFSZ; ulimit -f 1; exec "$@" memprof show a --html -o out"#;
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, "sh"]).args(crate::sandbox::jitkit()).current_dir(sandbox.path(""));
    let ran = shell.output().unwrap();
    assert_eq!(ran.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&ran.stderr).contains("cannot write out"));
    assert_eq!(fs::read(sandbox.path("out")).unwrap(), b"old");
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 2);
}
