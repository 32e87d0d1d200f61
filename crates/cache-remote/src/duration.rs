//! A time as people type it, for every setting and option that takes one.

use std::time::Duration;

/// The largest sum of a text's numbers. Even counted in years, it is below `Duration::MAX`.
const MAX_SUM: f64 = 1e11;

/// Reads a time such as `500ms` or `1h 30m`.
pub fn parse_duration(text: &str) -> Option<Duration> {
    // humantime panics when a carry passes the longest `Duration`. Its numbers may contain spaces.
    let joined: String = text.split_whitespace().collect();
    let numbers = joined.split(|c: char| !c.is_ascii_digit() && c != '.');
    let sum: f64 = numbers.flat_map(str::parse::<f64>).sum();
    (sum <= MAX_SUM).then(|| humantime::parse_duration(text).ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_carry_past_the_longest_time_is_refused() {
        for text in [
            "18446744073709551615s 1000ms",
            "18 446 744 073 709 551 615s 1000ms",
            "18446744073709551615.9s 100ms",
        ] {
            assert_eq!(parse_duration(text), None, "{text}");
        }
        assert_eq!(parse_duration("1m 1.5s 500ms"), Some(Duration::from_secs(62)));
    }
}
