//! The C header of `jitkit-refnanny`, from its Rust source.

use anyhow::Result;
use cbindgen::{Builder, Config, DocumentationStyle, Language, Style};
use xshell::Shell;

use crate::generated::Generated;

pub(super) const NOTICE: &str =
    "/* `cargo xtask codegen` writes this file from the Rust source: do not edit it. */";

pub(super) fn generate(sh: &Shell) -> Result<Generated> {
    let config = Config {
        language: Language::C,
        style: Style::Type,
        documentation_style: DocumentationStyle::C,
        cpp_compat: true,
        no_includes: true,
        sys_includes: vec!["stdbool.h".into(), "stdint.h".into()],
        header: Some(NOTICE.into()),
        include_guard: Some("JITKIT_REFNANNY_H".into()),
        ..Config::default()
    };

    let source = sh.current_dir().join("crates/refnanny/src/lib.rs");
    let mut header = Vec::new();
    Builder::new().with_config(config).with_src(source).generate()?.write(&mut header);
    Ok(Generated {
        path: "crates/refnanny/include/refnanny.h".into(),
        text: String::from_utf8(header)?,
    })
}
