//! Saying that a test could not run, instead of passing in silence.

use std::fs::File;
use std::io::{self, Write};
use std::{env, thread};

/// Records that the present test lacks something. `cargo xtask ci` lists it, and fails under
/// `--strict`. The test should then return.
pub fn not_run(reason: &str) {
    let line = format!("{}: {reason}\n", thread::current().name().unwrap_or("a test"));
    // Not `eprintln!`, which the test harness would swallow.
    let _ = write!(io::stderr(), "not run: {line}");
    if let Some(path) = env::var_os("JITKIT_TEST_NOT_RUN") {
        let file = File::options().append(true).create(true).open(path);
        file.and_then(|mut file| file.write_all(line.as_bytes()))
            .expect("the list of tests not run");
    }
}
