//! Builds a crate alone, since in the workspace its neighbours turn on features that it may forget.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::compile;
use super::member::Member;
use super::table::Outcome;
use crate::workspace::Workspace;

pub(super) fn check(workspace: &Workspace, member: &Member) -> Result<Outcome> {
    for flag in feature_flags(&member.features) {
        // Packaging builds each crate alone too, so the two share their dependencies.
        let build = workspace.cargo("rustc").env("CARGO_TARGET_DIR", workspace.alone_target());
        let build = build.args(["--lib", "--package", &member.name]).args(flag);
        let features = flag.unwrap_or("its default features");
        compile::deny_warnings(build).with_context(|| format!("not clean with {features}"))?;
    }
    Ok(Outcome::Checked)
}

/// The flags for default, no and all features, without those that would repeat the default.
fn feature_flags(features: &BTreeMap<String, Vec<String>>) -> Vec<Option<&'static str>> {
    let default = features.get("default").map_or(&[][..], Vec::as_slice);
    let has_others = features.keys().any(|name| name != "default" && !default.contains(name));
    let mut flags = vec![None];
    if !default.is_empty() {
        flags.push(Some("--no-default-features"));
    }
    if has_others {
        flags.push(Some("--all-features"));
    }
    flags
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_set_of_features_is_checked_twice() {
        let (none, all) = (Some("--no-default-features"), Some("--all-features"));
        for (features, flags) in [
            (r#"{}"#, &[None][..]),
            (r#"{"a": []}"#, &[None, all]),
            (r#"{"a": [], "default": ["a"]}"#, &[None, none]),
            (r#"{"a": [], "b": [], "default": ["a"]}"#, &[None, none, all]),
        ] {
            assert_eq!(
                feature_flags(&serde_json::from_str(features).unwrap()),
                flags,
                "{features}"
            );
        }
    }
}
