//! The options that choose among entries.

use std::time::Duration;

use jitkit_cache::Unit;
use jitkit_cache_fs::Listed;

use crate::quantity::{age, parse_age, parse_size};
use crate::report::printable;

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub(super) struct Filter {
    /// Only units with this text in their name, in any case
    #[arg(long, value_name = "TEXT")]
    unit: Option<String>,
    /// Only this compiler's entries
    #[arg(long, value_name = "NAME")]
    compiler: Option<String>,
    /// Only entries last used longer ago than this, such as `30d`
    #[arg(long, value_name = "AGE", value_parser = parse_age)]
    older_than: Option<Duration>,
    /// Only entries used within this time
    #[arg(long, value_name = "AGE", value_parser = parse_age)]
    newer_than: Option<Duration>,
    /// Only entries larger than this, such as `10M`
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    larger_than: Option<u64>,
    /// Only entries smaller than this
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    smaller_than: Option<u64>,
}

impl Filter {
    pub(super) fn admits(&self, unit: &Unit, listed: &Listed) -> bool {
        self.unit.as_ref().is_none_or(|text| is_part_of_name(text, unit))
            && self.compiler.as_ref().is_none_or(|it| it.eq_ignore_ascii_case(unit.compiler()))
            && self.older_than.is_none_or(|it| age(listed.used) > it)
            && self.newer_than.is_none_or(|it| age(listed.used) <= it)
            && self.larger_than.is_none_or(|it| listed.len > it)
            && self.smaller_than.is_none_or(|it| listed.len < it)
    }
}

/// Names are compared as they are printed, so that one can be pasted back.
pub(super) fn is_name(text: &str, unit: &Unit) -> bool {
    text == unit.id().as_str() || printable(text) == printable(&unit.to_string())
}

pub(super) fn is_part_of_name(text: &str, unit: &Unit) -> bool {
    let plain = |text: &str| printable(text).to_lowercase();
    text == unit.id().as_str() || plain(&unit.to_string()).contains(&plain(text))
}
