//! Running programs apart from the user's cache.

use std::env;
use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

/// A command that has none of the user's settings, and keeps its cache in `folder`.
pub fn isolated(program: impl AsRef<OsStr>, folder: &Path) -> Command {
    let mut command = Command::new(program);
    for (name, _) in
        env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("JITKIT_"))
    {
        command.env_remove(name);
    }
    command.env("JITKIT_CACHE_DIR", folder.join("cache")).current_dir(folder);
    command
}

/// The standard output of a command that must succeed.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success(), "{command:?}: {}\n{stdout}{stderr}", output.status);
    stdout.into()
}
