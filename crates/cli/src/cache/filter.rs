//! The options that choose among entries.

use std::time::Duration;

use jitkit_cache_admin::Filter;

use crate::quantity::{parse_age, parse_size};

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub(super) struct FilterArgs {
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

impl FilterArgs {
    pub(super) fn to_filter(&self) -> Filter {
        let filter = self.unit.iter().fold(Filter::new(), Filter::unit);
        let filter = self.compiler.iter().fold(filter, Filter::compiler);
        let filter = self.older_than.into_iter().fold(filter, Filter::older_than);
        let filter = self.newer_than.into_iter().fold(filter, Filter::newer_than);
        let filter = self.larger_than.into_iter().fold(filter, Filter::larger_than);
        self.smaller_than.into_iter().fold(filter, Filter::smaller_than)
    }
}
