//! Progress bars on standard error.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use jitkit_cache_admin::{Progress, Step};

/// A callback that draws a bar for each step. The last bar vanishes when the callback is dropped.
pub(super) fn bars() -> impl Fn(Progress) + Send + Sync {
    let shown = Mutex::new(None::<(Step, ProgressBar)>);
    move |Progress { step, done, total, .. }| {
        let mut shown = shown.lock().unwrap_or_else(PoisonError::into_inner);
        shown.take_if(|(last, _)| *last != step);
        let (_, bar) = shown.get_or_insert_with(|| (step, bar(step)));
        if let Some(total) = total.filter(|_| total != bar.length()) {
            bar.set_length(total);
        }
        bar.set_position(done);
    }
}

fn bar(step: Step) -> ProgressBar {
    let template = match step.counts_bytes() {
        true => "{spinner} {msg} {wide_bar} {bytes} of {total_bytes}",
        false => "{spinner} {msg} {wide_bar} {human_pos} of {human_len} records",
    };
    let style = ProgressStyle::with_template(template).expect("a valid template");
    let bar = ProgressBar::no_length().with_style(style).with_message(step.to_string());
    // One large record can take seconds.
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}
