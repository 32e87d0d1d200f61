//! `cargo xtask codegen`: writes the files that follow from others, or checks that they still do.

mod cache_headers;
mod counters;
mod header;
mod readme;

use anyhow::{Context, Result, ensure};

use crate::bench;
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Change nothing, and fail if a file is out of date.
    #[arg(long)]
    pub(crate) check: bool,
}

/// A file's path from the workspace's root, and what it should hold.
struct Generated {
    path: String,
    text: String,
}

pub(crate) fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let sh = &workspace.sh;
    let mut files = vec![header::generate(sh)?];
    files.extend(cache_headers::generate(sh)?);
    files.extend(counters::generate(sh)?);
    for name in workspace.libraries()? {
        files.push(readme::generate(sh, &name)?);
    }
    files.extend(
        bench::generated(workspace)?.map(|(path, text)| Generated { path: path.into(), text }),
    );

    let mut outdated = Vec::new();
    for Generated { path, text } in files {
        if sh.read_file(&path).is_ok_and(|present| present.replace("\r\n", "\n") == text) {
            continue;
        }
        if options.check {
            outdated.push(path);
        } else {
            sh.write_file(&path, text)?;
            println!("wrote {path}");
        }
    }
    ensure!(outdated.is_empty(), "out of date: {}; run `cargo xtask codegen`", outdated.join(", "));
    Ok(())
}

/// `page`, with `content` between the comments `<!-- NAME -->` and `<!-- /NAME -->`.
pub(crate) fn with_section(page: &str, name: &str, content: &str) -> Result<String> {
    let (page, open, close) =
        (page.replace("\r\n", "\n"), format!("<!-- {name} -->\n"), format!("<!-- /{name} -->"));
    let missing = || format!("the page lacks the comments `{}` and `{close}`", open.trim());
    let (before, rest) = page.split_once(&open).with_context(missing)?;
    let (_, after) = rest.split_once(&close).with_context(missing)?;
    Ok(format!("{before}{open}{content}{close}{after}"))
}
