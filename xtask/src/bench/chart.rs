//! The chart of the performance page: for each benchmark, a dot for each row that has a target.

use super::targets::{Baseline, Benchmark};

pub(super) const PATH: &str = "docs/performance.svg";

const WIDTH: f64 = 720.0;
const ROW_HEIGHT: usize = 24;
/// Where a value that equals its target lies, and the pixels from there to twice the target.
const TARGET_X: f64 = 470.0;
const DOUBLING: f64 = 85.0;
const TICKS: [(f64, &str); 7] = [
    (-4.0, "≤ 1/16"),
    (-3.0, "1/8"),
    (-2.0, "1/4"),
    (-1.0, "1/2"),
    (0.0, "target"),
    (1.0, "2x"),
    (2.0, "4x"),
];

pub(super) fn draw(benchmarks: &[Benchmark], baseline: &Baseline) -> String {
    let bottom = ROW_HEIGHT * (benchmarks.len() + 2);
    let height = bottom + ROW_HEIGHT;
    let mut svg = vec![
        format!(r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13">"#),
        r#"<rect width="100%" height="100%" fill="white"/>"#.into(),
        r#"<text x="12" y="22" font-weight="bold">Cost as a multiple of the target: left of the line is better</text>"#.into(),
    ];
    for (doublings, label) in TICKS {
        let (x, y) = (TARGET_X + DOUBLING * doublings, bottom + 14);
        let colour = if doublings == 0.0 { "black" } else { "gainsboro" };
        svg.push(format!(r#"<path d="M{x} 36V{bottom}" stroke="{colour}"/>"#));
        svg.push(format!(r#"<text x="{x}" y="{y}" text-anchor="middle">{label}</text>"#));
    }
    for (y, benchmark) in (2 * ROW_HEIGHT + 6..).step_by(ROW_HEIGHT).zip(benchmarks) {
        svg.push(format!(r#"<text x="12" y="{}">{}</text>"#, y + 4, benchmark.name));
        for row in &benchmark.rows {
            let value = baseline.get(benchmark.name).and_then(|it| it.get(row.key));
            let Some(share) = value.and_then(|&it| row.share_of_target(it)) else { continue };
            let x = TARGET_X + DOUBLING * share.log2().clamp(-4.0, 2.8);
            let colour = if share > 1.0 { "orangered" } else { "steelblue" };
            let title = row
                .say(&value.map(|&it| row.show(it)).unwrap_or_default())
                .replace('&', "&amp;")
                .replace('<', "&lt;");
            svg.push(format!(
                r#"<circle cx="{x:.0}" cy="{y}" r="5" fill="{colour}" opacity="0.7"><title>{title}</title></circle>"#
            ));
        }
    }
    svg.join("\n") + "\n</svg>\n"
}
