//! The `hidden-items` step: our crates may use of each other only what a stranger's crate could.

use std::path::Path;

use anyhow::{Result, ensure};
use xshell::Shell;

use super::context::Context;

/// The file and the first line of the one hidden item: the module that the stats macros expand to.
const ALLOWED: (&str, &str) = ("crates/stats/src/lib.rs", "pub mod __private {");

pub(super) fn run(cx: &Context<'_>) -> Result<()> {
    let (sh, mut found) = (&cx.workspace.sh, Vec::new());
    for folder in sh.read_dir("crates")?.into_iter().filter(|path| path.is_dir()) {
        search(sh, &folder.join("src"), &mut found)?;
    }
    ensure!(
        found.is_empty(),
        "these items are `#[doc(hidden)]`: document them, or make them private\n  {}",
        found.join("\n  ")
    );
    Ok(())
}

fn search(sh: &Shell, folder: &Path, found: &mut Vec<String>) -> Result<()> {
    for path in sh.read_dir(folder)? {
        if path.is_dir() {
            search(sh, &path, found)?;
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let lines = hidden_lines(&path, &sh.read_file(&path)?);
            found.extend(lines.iter().map(|line| format!("{}:{line}", path.display())));
        }
    }
    Ok(())
}

/// The numbers of the lines that hide an item. rustfmt leaves the attribute only this spelling.
fn hidden_lines(path: &Path, source: &str) -> Vec<usize> {
    let hides =
        |line: &str| line.split("//").next().is_some_and(|code| code.contains("doc(hidden"));
    let is_allowed =
        |number| path.ends_with(ALLOWED.0) && source.lines().nth(number) == Some(ALLOWED.1);
    let lines = (1..).zip(source.lines());
    lines
        .filter(|&(number, line)| hides(line) && !is_allowed(number))
        .map(|(number, _)| number)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_module_of_the_stats_macros_may_be_hidden() {
        let source = "#[doc(hidden)]\npub mod __private {\n}\n/// Not `#[doc(hidden)]`.\n\
            #[cfg_attr(unix, doc(hidden))]\npub fn f() {}";
        assert_eq!(hidden_lines(Path::new("crates/stats/src/lib.rs"), source), [5]);
        assert_eq!(hidden_lines(Path::new("crates/cache/src/lib.rs"), source), [1, 5]);
    }
}
