//! `cargo xtask codegen`: writes the files that follow from others, or checks that they still do.

mod cache_headers;
mod counters;
mod header;
mod readme;

use anyhow::{Result, ensure};

use crate::bench;
use crate::generated::Generated;
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Change nothing, and fail if a file is out of date.
    #[arg(long)]
    pub(crate) check: bool,
}

pub(crate) fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let sh = &workspace.sh;
    let mut files = vec![header::generate(sh)?];
    files.extend(cache_headers::generate(sh)?);
    files.extend(counters::generate(sh)?);
    for name in workspace.libraries()? {
        files.push(readme::generate(sh, &name)?);
    }
    files.extend(bench::generated(workspace)?);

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
