//! `jitkit stats`, and the dumps that its tests write.

mod cpython;
mod diff;
mod files;
mod samples;
mod show;

use serde_json::{Value, json};

pub(crate) fn jitkit_dump(families: Value) -> String {
    format!("{:#}\n", json!({"format": "jitkit-stats", "version": 1, "families": families}))
}

/// The figures, between the first and last lines that CPython 3.`minor` writes.
fn cpython_dump(minor: u8, figures: &str) -> String {
    let values = "Object materialize dict (str subclass): 0\n";
    let cache = "Object method cache dunder misses: 2\n";
    let rare = "Rare event (watched_globals_modification): 0\n";
    let (marks, totals) = match minor {
        11 => (["93", "160"], values.to_owned()),
        12 => (["26", "123"], [values, cache].concat()),
        13 => (["BINARY_SLICE", "BINARY_SUBSCR"], [values, cache, rare].concat()),
        _ => (["BINARY_SLICE", "CALL_KW"], [values, cache, rare].concat()),
    };
    let marks = marks.map(|id| format!("opcode[{id}].specializable : 1\n")).concat();
    format!("{marks}{figures}Frames pushed: 3\n{totals}")
}
