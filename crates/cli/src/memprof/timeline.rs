//! The page's chart of live memory over time, with an area for each process.

use std::fmt::{self, Display, Formatter};

use jitkit_memprof::{Process, Size};

/// The plot's corners, in a view of 960 by 220.
const LEFT: f64 = 80.0;
const RIGHT: f64 = 930.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = 195.0;

pub(super) struct Timeline<'a>(pub(super) &'a [Process]);

impl Display for Timeline<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let origin = self.0.iter().map(|process| process.started_ms).min().unwrap_or(0);
        let time = |process: &Process, step: usize| {
            (process.started_ms - origin) as f64 + process.step_ms as f64 * step as f64
        };
        let ends = self.0.iter().map(|process| time(process, process.timeline.len()));
        let duration = ends.fold(1.0, f64::max);
        let levels = || self.0.iter().flat_map(|process| process.timeline.iter().copied());
        let (lowest, highest) = (levels().fold(0, i64::min), levels().fold(1, i64::max));
        let x = |ms: f64| LEFT + (RIGHT - LEFT) * ms / duration;
        let y = |level: i64| {
            BOTTOM
                - (BOTTOM - TOP) * (level as f64 - lowest as f64) / (highest as f64 - lowest as f64)
        };

        let each = if self.0.len() > 1 { ", for each process" } else { "" };
        writeln!(
            f,
            "<section><h2>Timeline <small>what is alive of all that was allocated{each}</small></h2>"
        )?;
        writeln!(
            f,
            r#"<svg viewBox="0 0 960 220" role="img" aria-label="Live memory over time">"#
        )?;
        for level in [0, highest / 2, highest] {
            let (y, label, size) = (y(level), LEFT - 8.0, Size(level.into()));
            write!(f, r#"<line x1="{LEFT}" x2="{RIGHT}" y1="{y:.1}" y2="{y:.1}"/>"#)?;
            writeln!(f, r#"<text x="{label}" y="{y:.1}" dy="4" text-anchor="end">{size}</text>"#)?;
        }
        for ms in (0..=4).map(|quarter| duration * f64::from(quarter) / 4.0) {
            let (x, seconds, digits) = (x(ms), ms / 1000.0, if duration < 4000.0 { 3 } else { 1 });
            writeln!(
                f,
                r#"<text x="{x:.1}" y="214" text-anchor="middle">{seconds:.digits$} s</text>"#
            )?;
        }
        for process in self.0 {
            write!(f, r#"<path d="M{:.1} {:.1}"#, x(time(process, 0)), y(0))?;
            for (step, &level) in process.timeline.iter().enumerate() {
                write!(f, "V{:.1}H{:.1}", y(level), x(time(process, step + 1)))?;
            }
            writeln!(
                f,
                r#"V{:.1}"><title>peak {}</title></path>"#,
                y(0),
                Size(process.peak.into())
            )?;
        }
        writeln!(f, "</svg></section>")
    }
}
