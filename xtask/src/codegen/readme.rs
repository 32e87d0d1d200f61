//! A crate's README, from the docs at the top of its `lib.rs`, whose example is a test.

use anyhow::{Result, ensure};
use xshell::Shell;

use crate::generated::Generated;

pub(super) fn generate(sh: &Shell, name: &str) -> Result<Generated> {
    let source = sh.read_file(format!("crates/{name}/src/lib.rs"))?;
    let docs = markdown(&source);
    ensure!(docs.contains("```rust"), "the docs of crates/{name} have no example");
    let text = format!(
        "<!-- Generated from src/lib.rs by `cargo xtask codegen`. -->\n\n# jitkit-{name}\n\n{docs}\n\
         This is one of jitkit's crates, each of which can be used alone. \
         Licensed under MIT or Apache-2.0, at your option.\n"
    );
    Ok(Generated { path: format!("crates/{name}/README.md"), text })
}

/// Without what only rustdoc understands: hidden lines, and links to items.
fn markdown(source: &str) -> String {
    let (mut text, mut is_code) = (String::new(), false);
    for line in source.lines().map_while(|line| line.strip_prefix("//!")) {
        let line = line.strip_prefix(' ').unwrap_or(line);
        is_code ^= line.starts_with("```");
        text += &match line {
            "```" | "```no_run" if is_code => "```rust".into(),
            _ if is_code && (line == "#" || line.starts_with("# ")) => continue,
            _ if is_code => line.into(),
            _ => without_links(line),
        };
        text.push('\n');
    }
    text
}

fn without_links(line: &str) -> String {
    let link =
        line.split_once("[`").and_then(|(before, rest)| Some((before, rest.split_once("`]")?)));
    let Some((before, (item, after))) = link else { return line.into() };
    let target = after.strip_prefix('(').and_then(|it| it.split_once(')'));
    format!("{before}`{item}`{}", without_links(target.map_or(after, |it| it.1)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn hidden_lines_and_links_to_items_go() {
        let source =
            "//! [`A`] and [`b(c)`](A::b).\n//! ```\n//! # hidden\n//! a[`0`]\n//! ```\nmod a;";
        assert_eq!(super::markdown(source), "`A` and `b(c)`.\n```rust\na[`0`]\n```\n");
    }
}
