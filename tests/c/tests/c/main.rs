//! C and C++ programs on the installed libraries, under the address and leak sanitizers.

#![cfg(target_os = "linux")]

mod installation;

use std::fs;

use jitkit_test_llvm::{NEWEST, OLDEST, Toolchain, USUAL, succeed};

use self::installation::{Installation, has, in_repository};

const TOY: &str = "crates/cache-c/examples/toy.c";

#[test]
fn the_two_step_call_works_with_either_library() {
    for package in ["jitkit", "jitkit-static"] {
        let Some(installed) = Installation::new() else { return };
        let flags = ["-std=c99", "-pedantic", "-pthread"].map(String::from);
        let program = installed.build("cc", "tests/c/programs/two_steps.c", package, &flags);
        assert_eq!(succeed(&mut installed.command(program)), "passed\n");
    }
}

#[test]
fn cmake_builds_the_example_of_the_docs_and_both_libraries_share_its_entry() {
    let Some(installed) = Installation::new().filter(|_| has("cmake")) else { return };
    let [page, source] =
        ["docs/c.md", TOY].map(|it| fs::read_to_string(in_repository(it)).unwrap());
    assert!(page.contains(&source), "docs/c.md does not show {TOY}");

    let mut cmake = installed.command("cmake");
    cmake.args(["-B", "build", "-S"]).arg(in_repository("tests/c/programs"));
    cmake.arg(format!("-DCMAKE_PREFIX_PATH={}", installed.prefix().display()));
    succeed(cmake.arg(format!("-DSOURCE={}", in_repository(TOY).display())));
    succeed(installed.command("cmake").args(["--build", "build"]));
    let run = |name: &str| {
        let program = installed.prefix().with_file_name("build").join(name);
        succeed(installed.command(program).env_remove("LD_LIBRARY_PATH"))
    };
    assert!(run("shared").starts_with("compiling: "));
    assert_eq!(run("static"), "loaded: mul r, r; mul pi\n");
}

#[test]
fn c_runs_a_module_under_lljit() {
    lljit(USUAL, "--link-shared");
}

#[test]
fn cpp_caches_under_orcs_own_layers() {
    object_cache(USUAL);
}

#[test]
#[ignore = "needs the oldest and the newest LLVM"]
fn both_work_on_the_oldest_and_the_newest_llvm() {
    for version in [OLDEST, NEWEST] {
        lljit(version, "--link-shared");
        object_cache(version);
    }
}

#[test]
#[ignore = "slow"]
fn c_runs_a_module_on_an_llvm_that_is_linked_in() {
    lljit(USUAL, "--link-static");
}

fn lljit(version: u32, linking: &str) {
    let (Some(installed), Some(llvm)) = (Installation::new(), Toolchain::find(version)) else {
        return;
    };
    let mut flags = llvm_flags(&llvm, linking);
    if linking == "--link-static" {
        flags.extend(["-DLINKED_IN", "-lstdc++"].map(String::from));
    }
    let program = installed.build("cc", "tests/c/programs/lljit.c", "jitkit", &flags);
    for (input, origin) in [("a", "compiled"), ("a", "loaded"), ("b", "compiled")] {
        let expected = format!("{origin} 42, stopped\n").repeat(2);
        assert_eq!(succeed(installed.command(&program).arg(input)), expected, "LLVM {version}");
    }
}

fn object_cache(version: u32) {
    let (Some(installed), Some(llvm)) = (Installation::new(), Toolchain::find(version)) else {
        return;
    };
    let mut flags = llvm_flags(&llvm, "--link-shared");
    flags.extend(["-std=c++17", "-fno-exceptions", "-pthread"].map(String::from));
    let program = installed.build("c++", "tests/c/programs/object_cache.cpp", "jitkit", &flags);
    // LLVM's inline allocators poison memory that its library, built without ASan, never unpoisons.
    let mut run = installed.command(program);
    run.env("ASAN_OPTIONS", "detect_leaks=1:allow_user_poisoning=0");
    assert_eq!(succeed(&mut run), "passed\n", "LLVM {version}");
}

fn llvm_flags(llvm: &Toolchain, linking: &str) -> Vec<String> {
    let ask = |arguments: &[&str]| succeed(llvm.tool("llvm-config").args(arguments));
    let libraries =
        ["--ldflags", "--libs", "--system-libs", "orcjit", "passes", "irreader", "native"];
    let (headers, libraries) =
        (ask(&["--includedir"]), ask(&[&[linking], &libraries[..]].concat()));
    // LLVM 22 deprecates the only parser that LLVM 14 has.
    let flags = ["-Wno-deprecated-declarations", "-isystem", headers.trim()];
    flags.into_iter().chain(libraries.split_whitespace()).map(String::from).collect()
}
