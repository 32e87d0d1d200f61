//! Progress bars. They are drawn on standard error if that is a terminal, and vanish when dropped.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

pub(super) fn of_bytes(doing: &'static str) -> ProgressBar {
    bar(doing, "{spinner} {msg} {wide_bar} {bytes} of {total_bytes}")
}

pub(super) fn of_records(doing: &'static str) -> ProgressBar {
    bar(doing, "{spinner} {msg} {wide_bar} {human_pos} of {human_len} records")
}

fn bar(doing: &'static str, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("a valid template");
    let bar = ProgressBar::no_length().with_style(style).with_message(doing);
    if !bar.is_hidden() {
        // One large record can take seconds.
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar
}
