//! A C program uses the shared library through its header.

#![cfg(unix)]

use std::env;
use std::process::Command;

#[test]
fn a_c_program_links_against_the_library_and_gets_its_reports() {
    // Cargo builds the library beside its tests, and has already used `cc` to link them.
    let executable = env::current_exe().unwrap();
    let (libraries, scratch) = (executable.parent().unwrap(), tempfile::tempdir().unwrap());
    let program = scratch.path().join("runtime");
    let mut cc = Command::new(env::var_os("JITKIT_TEST_CC").unwrap_or("cc".into()));
    cc.args(["-std=c99", "-Wall", "-Wextra", "-Werror", "-Iinclude", "tests/runtime.c", "-o"]);
    cc.arg(&program).arg("-L").arg(libraries).args([
        "-ljitkit_refnanny",
        "-Xlinker",
        "-rpath",
        "-Xlinker",
    ]);
    let built = cc.arg(libraries).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));

    // For another platform, `cargo xtask matrix` names the compiler above, and an emulator.
    let mut words = env::var_os("JITKIT_TEST_RUNNER").into_iter().chain([program.into()]);
    let mut command = Command::new(words.next().unwrap());
    let ran = command.args(words).env_remove("LD_LIBRARY_PATH").output().unwrap();
    let [stdout, stderr] = [&ran.stdout, &ran.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(ran.status.success(), "{stderr}");
    assert!(stderr.contains("refnanny failed, and goes on: the table was used before"), "{stderr}");
    let expected = [
        "runtime.c: faulty()",
        "REFNANNY: NULL argument on line 11",
        "REFNANNY: Too many decrefs on line 14, reference acquired on lines [12], released on line 13",
        "REFNANNY: References leaked:",
        "  (1) acquired on lines: 15 [list]",
        concat!(
            r#"{"function":"faulty","file":"runtime.c","line":10,"calls":1,"faults":["#,
            r#"{"kind":"null","line":11,"count":1},"#,
            r#"{"kind":"over_release","line":14,"acquired":[12],"released":13,"count":1},"#,
            r#"{"kind":"leak","type":"list","acquired":[15],"count":1}]}"#
        ),
    ];
    assert_eq!(stdout.lines().collect::<Vec<_>>(), expected);
}
