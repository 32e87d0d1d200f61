//! `jitkit run` on a test that runs itself again. Those in `run.rs` need a Unix shell, and signals.

use std::fs::File;
use std::io::Write;
use std::{env, process, thread};

use crate::sandbox::Sandbox;

#[test]
fn the_command_can_append_to_the_open_journal_and_its_status_is_passed_on() {
    if let Ok(code) = env::var("EXIT_WITH") {
        let journal = File::options().append(true).open(env::var("JITKIT_RUN_JOURNAL").unwrap());
        journal.unwrap().write_all(b"compiled\t9\tm.g()\trate changed\n").unwrap();
        process::exit(code.parse().unwrap());
    }
    for (code, status) in [("0", 0), ("7", 7), ("256", 1)] {
        let sandbox = Sandbox::new().with_var("EXIT_WITH", code);
        let mut command = sandbox.command("run --");
        command.arg(env::current_exe().unwrap());
        let ran = command.args(["--exact", thread::current().name().unwrap()]).output().unwrap();
        assert_eq!(ran.status.code(), Some(status), "{ran:?}");
        assert!(String::from_utf8_lossy(&ran.stderr).contains("1 compiled"), "{ran:?}");
    }
}
