//! How `show` and `diff` both put ratios, reasons and details.

use jitkit_stats::Detail;

use crate::report::{Cell, Column};

pub(super) const DETAIL_COLUMNS: [Column; 4] =
    [Column::Left("type"), Column::Left("name"), Column::Left("reason"), Column::Left("site")];

pub(super) fn detail((detail, reason): &(Detail, String)) -> [Cell; 4] {
    let site = detail.site.as_ref().map(|site| format!("{}:{}", site.file, site.line));
    [&*detail.type_name, &detail.name, reason, &site.unwrap_or_default()].map(Cell::new)
}

/// A bare number beside a count would read as another count.
pub(super) fn reason(reason: &str) -> Cell {
    match reason.parse::<u32>() {
        Ok(_) => Cell::new(format!("kind {reason}")),
        Err(_) => Cell::new(reason),
    }
}

/// Never rounds to 0% or 100%, which are kept for "never" and "always".
pub(super) fn percent(ratio: Option<f64>) -> Cell {
    Cell::new(match ratio {
        None => "-".into(),
        Some(ratio @ (0.0 | 1.0)) => format!("{:.1}%", ratio * 100.0),
        Some(ratio) => format!("{:.1}%", (ratio * 100.0).clamp(0.1, 99.9)),
    })
}
