//! Picks, from a file's `target` lines, the first that this machine can run.

use std::env::consts::ARCH;

use anyhow::Result;
use cranelift_codegen::isa::{OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable, Flags};
use cranelift_reader::IsaSpec;

use crate::tally::Skip;

/// This machine, with every CPU feature that it has.
pub(crate) fn host() -> Result<OwnedTargetIsa> {
    native(Flags::new(settings::builder()))
}

fn native(flags: Flags) -> Result<OwnedTargetIsa> {
    Ok(cranelift_native::builder().map_err(Skip::because)?.finish(flags)?)
}

/// A file without the header lines that are meant for other architectures.
///
/// The reader passes over targets that Cranelift was built without, and then rejects the `set`
/// lines that belonged to them.
pub(crate) struct HostView {
    /// Dropped lines are left blank, so that errors keep their line numbers.
    pub(crate) text: String,
    has_targets: bool,
}

impl HostView {
    pub(crate) fn of(text: &str) -> Self {
        let mut lines: Vec<&str> = text.lines().collect();
        let body = lines.iter().position(|line| word(line, 0) == "function").unwrap_or(lines.len());
        let header = &mut lines[..body];

        let has_targets = header.iter().any(|line| word(line, 0) == "target");
        let last_for_host = header.iter().rposition(|line| targets_host(line));
        for (index, line) in header.iter_mut().enumerate() {
            let foreign = match word(line, 0) {
                "target" => !targets_host(line),
                "set" => has_targets && last_for_host.is_none_or(|last| index > last),
                _ => false,
            };
            if foreign {
                *line = "";
            }
        }
        Self { text: lines.join("\n"), has_targets }
    }

    /// The ISA to compile for, given what the reader made of [`Self::text`].
    pub(crate) fn choose(&self, spec: IsaSpec, host: &dyn TargetIsa) -> Result<OwnedTargetIsa> {
        let isa = match spec {
            IsaSpec::None(_) if self.has_targets => {
                return Err(Skip::because(format!("it has no target for {ARCH}")));
            }
            IsaSpec::None(flags) => native(flags)?,
            IsaSpec::Some(targets) => first_supported(&targets, host)?,
        };
        if isa.flags().is_pic() {
            return Err(Skip::because("cranelift-jit cannot load code built with `is_pic`"));
        }
        if isa.flags().enable_pinned_reg() {
            return Err(Skip::because("the pinned register is not free in this process"));
        }
        Ok(isa)
    }
}

fn word(line: &str, index: usize) -> &str {
    line.split_whitespace().nth(index).unwrap_or_default()
}

fn targets_host(line: &str) -> bool {
    word(line, 0) == "target" && word(line, 1).starts_with(ARCH)
}

fn first_supported(targets: &[OwnedTargetIsa], host: &dyn TargetIsa) -> Result<OwnedTargetIsa> {
    let available = features(host);
    let mut lacking = Vec::new();
    for target in targets {
        lacking = features(&**target);
        lacking.retain(|feature| !available.contains(feature));
        if lacking.is_empty() {
            // The file names only an architecture. The host's triple brings its calling convention.
            let mut builder =
                cranelift_native::builder_with_options(false).map_err(Skip::because)?;
            for flag in target.isa_flags() {
                builder.set(flag.name, &flag.value_string())?;
            }
            return Ok(builder.finish(target.flags().clone())?);
        }
    }
    Err(Skip::because(format!("this CPU lacks {}", lacking.join(", "))))
}

/// The CPU features that code for `isa` may use. Its other flags are choices, which any CPU runs.
fn features(isa: &dyn TargetIsa) -> Vec<&'static str> {
    let enabled = isa.isa_flags().into_iter().filter(|flag| flag.as_bool() == Some(true));
    enabled.map(|flag| flag.name).filter(|name| name.starts_with("has_")).collect()
}
