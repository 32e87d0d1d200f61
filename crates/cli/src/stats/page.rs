//! The lines of a sampled run, as one page that loads nothing and runs no script.

use jitkit_stats::Snapshot;

use super::lines::{self, Line};
use crate::quantity::grouped;
use crate::report::escape::html;

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Lines that did not specialize</title>
<style>
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }
body { max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; width: 100% }
tbody { border-top: 1px solid #8885 }
th, td { padding: .2rem .6rem; text-align: left; vertical-align: top; overflow-wrap: anywhere }
.number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; width: 1% }
.line > * { padding-top: .6rem }
.line .number, .line code { font-weight: 600 }
small { display: block; opacity: .75 }
meter { width: 6rem }
</style>
<h1>Lines that did not specialize</h1>
"#;
const COLUMNS: &str = r#"<thead><tr><th class="number">samples<th class="number">share<th>line and its instructions</thead>"#;

pub(super) fn of(snapshot: &Snapshot) -> String {
    let lines = lines::hottest_first(snapshot);
    let mut page = format!("{HEAD}<p>{}</p>\n", lines::summary(snapshot, &lines));
    if let Some(hottest) = lines.first() {
        let rows: String = lines.iter().map(|line| rows(snapshot, line, hottest.samples)).collect();
        page += &format!("<table>\n{COLUMNS}\n{rows}</table>\n");
    }
    page + "</html>\n"
}

fn rows(snapshot: &Snapshot, line: &Line<'_>, most: u64) -> String {
    let (samples, number) = (line.samples, line.site.line);
    let (count, file, source) = (grouped(samples), html(&line.site.file), html(line.source));
    let share = lines::share(snapshot, samples).unwrap_or(0.0) * 100.0;
    let mut rows = format!(
        "<tbody><tr class=\"line\"><td class=\"number\">{count}<td class=\"number\">{share:.1}% \
         <meter max=\"{most}\" value=\"{samples}\"></meter>\
         <td><code>{source}</code><small>{file}:{number}</small>\n"
    );
    for finding in &line.findings {
        let (instruction, state) = (html(finding.instruction), html(finding.state));
        let count = grouped(finding.samples);
        rows += &format!(
            "<tr><td class=\"number\">{count}<td><td><code>{instruction}</code> {state}\n"
        );
    }
    rows + "</tbody>\n"
}
