//! `jitkit memprof show`: the merged profile as annotated source, JSON or a page.

use std::path::PathBuf;

use jitkit_memprof::Profile;

use super::page::Page;
use super::{NOTHING_MEASURED, input, source};
use crate::outcome::Outcome;
use crate::output;
use crate::report::escape;

#[derive(clap::Args)]
pub(crate) struct Show {
    /// Profiles to merge; a folder stands for its *.json files
    #[arg(value_name = "FILE", required = true)]
    paths: Vec<PathBuf>,
    /// Print the merged profile, which is itself a profile file
    #[arg(long, conflicts_with_all = ["html", "precision"])]
    json: bool,
    /// Print one self-contained page
    #[arg(long)]
    html: bool,
    /// The digits after the point in each size, from 0 to 12
    #[arg(long, value_name = "DIGITS", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u8).range(..=12))]
    precision: u8,
    /// Write to this file instead of printing
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Show {
    pub(super) fn run(&self) -> Outcome {
        let (mut profile, mut inputs) = match input::read(&self.paths) {
            Ok(read) => read,
            Err(error) => return Outcome::error(error.status(), error),
        };
        // Tables merge only if their texts agree, so a profile file must not gain a guessed one.
        if !self.json {
            inputs.extend(source::add_missing(&mut profile));
        }
        let text = self.render(&profile);
        match self.output.as_deref().filter(|path| path.as_os_str() != "-") {
            None => Outcome::fine(text),
            Some(path) => match output::write(path, &text, &inputs) {
                Ok(()) => Outcome::fine(String::new()),
                Err(error) => Outcome::error(error.status(), error),
            },
        }
    }

    fn render(&self, profile: &Profile) -> String {
        let precision = self.precision.into();
        if self.json {
            escape::json(&profile.to_json())
        } else if self.html {
            Page { profile, precision }.to_string()
        } else if profile.tables().is_empty() && profile.outside().next().is_none() {
            format!("{NOTHING_MEASURED}\n")
        } else {
            profile.report().precision(precision).to_string()
        }
    }
}
