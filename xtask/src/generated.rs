//! A file that follows from others.

use anyhow::{Context, Result};

/// Its path from the workspace's root, and what it should hold.
pub(crate) struct Generated {
    pub(crate) path: String,
    pub(crate) text: String,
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
