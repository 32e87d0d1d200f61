//! `jitkit memprof`, and the profiles that its tests write.

mod diff;
mod files;
mod output;
mod page;
mod show;
mod source;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

fn profile(functions: &[Value]) -> String {
    format!("{:#}\n", json!({"format": "jitkit-memprof", "version": 1, "functions": functions}))
}

fn line(line: u32, allocated: u64, freed: u64, peak: u64) -> Value {
    json!({"line": line, "hits": 1, "allocated": allocated, "freed": freed, "peak": peak})
}

fn sample() -> String {
    profile(&[json!({
        "name": "größe", "file": "app.py", "first_line": 1,
        "source": ["def größe():", "    x = load()", "    del x"],
        "lines": [line(2, 5000, 1000, 4500), line(3, 0, 2000, 0)],
    })])
}

/// A script with these lines, each of which retains as many MiB as are given with it.
fn retaining(file: &str, lines: &[(&str, u64)]) -> String {
    let figures = |(number, &(_, size)): (u32, &(&str, u64))| {
        let size = size << 20;
        json!({"line": number, "hits": 1, "allocated": size, "freed": 0, "peak": size,
               "retained": size, "at_peak": size})
    };
    let peak = lines.iter().map(|(_, size)| size << 20).sum::<u64>();
    let function = json!({
        "name": "<module>", "file": file, "first_line": 1,
        "source": Vec::from_iter(lines.iter().map(|(text, _)| text)),
        "lines": Vec::from_iter((1..).zip(lines).map(figures)),
    });
    let process = json!({"started_ms": 5, "peak": peak, "step_ms": 1, "timeline": [0, peak]});
    json!({"format": "jitkit-memprof", "version": 1, "functions": [function], "processes": [process]})
        .to_string()
}

/// Holds `p.json`, a profile of this one function.
fn holding(function: Value) -> Sandbox {
    Sandbox::new().with("p.json", profile(&[function]))
}

/// A function whose name, path and one line all hold `text`.
fn made_of(text: &str) -> Value {
    json!({"name": text, "file": text, "first_line": 1, "source": [text], "lines": [line(1, 8, 0, 8)]})
}
