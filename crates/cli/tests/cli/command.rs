//! What every subcommand has in common: exit codes, colour and pipes.

use serde_json::json;

use crate::sandbox::Sandbox;
use crate::stats::jitkit_dump;

fn regression() -> Sandbox {
    Sandbox::new()
        .with("a", jitkit_dump(json!({"call": {"hit": 1}})))
        .with("b", jitkit_dump(json!({"call": {"miss": 1}})))
}

#[test]
fn wrong_use_exits_2() {
    for args in [
        "",
        "stats show",
        "stats show absent",
        "stats show a --json --markdown",
        "stats show a --python 3.10",
        "stats diff a b --threshold NaN",
        "stats diff a b --family clal",
    ] {
        assert_eq!(regression().run(args).status, 2, "{args}");
    }
}

#[test]
fn help_and_completions_go_to_stdout() {
    for args in ["stats diff --help", "completions bash", "completions powershell"] {
        assert!(Sandbox::new().stdout(args).contains("--threshold"), "{args}");
    }
}

#[test]
fn no_color_wins_over_forced_colour() {
    let sandbox = regression();
    let mut command = sandbox.command("stats show a");
    assert!(command.env("CLICOLOR_FORCE", "1").output().unwrap().stdout.contains(&0x1b));
    assert!(!command.env("NO_COLOR", "1").output().unwrap().stdout.contains(&0x1b));
}

#[test]
fn a_closed_pipe_leaves_the_exit_status_as_it_was() {
    for (args, status) in [
        ("--help", 0),
        ("completions zsh", 0),
        ("stats show a", 0),
        ("stats diff a b --threshold 1", 1),
    ] {
        let (_, pipe) = std::io::pipe().unwrap();
        let sandbox = regression();
        let ran = sandbox.command(args).stdout(pipe.try_clone().unwrap()).stderr(pipe).status();
        assert_eq!(ran.unwrap().code(), Some(status), "{args}");
    }
}
