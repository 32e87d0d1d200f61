//! Sizes, ages and counts, as people type and read them.

use std::time::{Duration, SystemTime};

use bytesize::ByteSize;
use jitkit_cache::remote::parse_duration;

pub(crate) fn parse_size(text: &str) -> Result<u64, &'static str> {
    let size = text.trim().parse::<ByteSize>();
    size.map(|it| it.as_u64()).map_err(|_| "it takes a size such as `500M`, `2 GiB` or `1.5gb`")
}

pub(crate) fn parse_age(text: &str) -> Result<Duration, &'static str> {
    parse_duration(text).ok_or("it takes a time such as `12h`, `30d` or `2weeks`")
}

/// `1234567` as `1,234,567`.
pub(crate) fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

pub(crate) fn size(bytes: u64) -> String {
    ByteSize(bytes).to_string()
}

/// How long ago `time` was. The future, as another machine's clock gives it, counts as now.
pub(crate) fn age(time: SystemTime) -> Duration {
    time.elapsed().unwrap_or_default()
}

/// In the largest unit that it has two of.
pub(crate) fn duration(time: Duration) -> String {
    match time.as_secs() {
        _ if time.is_zero() => "0s".into(),
        0..120 => format!("{time:.1?}"),
        seconds @ ..7200 => format!("{} minutes", seconds / 60),
        seconds @ ..172_800 => format!("{} hours", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}

/// `1 entry`, or `1,200 entries`.
pub(crate) fn count(number: u64, noun: &str) -> String {
    match (number, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{} {stem}ies", grouped(number)),
        (_, None) => format!("{} {noun}s", grouped(number)),
    }
}
