//! A snapshot as a file. `docs/stats.md` has the format.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::{FamilyStats, Snapshot};

const FORMAT: &str = "jitkit-stats";
const VERSION: u32 = 1;
/// That of a dump of samples, which a reader of version 1 would take for counts.
const SAMPLED_VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Dump<F> {
    // Absent in a snapshot that was serialized by itself, which reads as version 1.
    format: Option<String>,
    version: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    samples: Option<u64>,
    families: F,
}

/// Why a text is no dump.
#[derive(Debug)]
pub struct DumpError {
    line: usize,
    cause: String,
}

impl Snapshot {
    /// The text of a dump.
    pub fn to_dump(&self) -> String {
        let Self { families, samples } = self;
        let version = Some(if samples.is_some() { SAMPLED_VERSION } else { VERSION });
        let dump = Dump { format: Some(FORMAT.into()), version, samples: *samples, families };
        serde_json::to_string_pretty(&dump).expect("every key is a string") + "\n"
    }

    /// Reads the text of a dump, or a snapshot that was serialized as JSON.
    pub fn from_dump(text: &str) -> Result<Self, DumpError> {
        let text = text.trim_start_matches('\u{feff}');
        // The head first, since a later version may lay out its families in any way.
        let head: Dump<IgnoredAny> = parse(text)?;
        let refuse = |cause| Err(DumpError { line: 1, cause });
        match (head.format.as_deref().unwrap_or(FORMAT), head.version.unwrap_or(VERSION)) {
            (FORMAT, VERSION | SAMPLED_VERSION) => {}
            (FORMAT, other) => return refuse(format!("it has version {other}; upgrade jitkit")),
            (other, _) => return refuse(format!("its format is {other:?}, not {FORMAT:?}")),
        }
        let dump: Dump<BTreeMap<String, FamilyStats>> = parse(text)?;
        Ok(Self { families: dump.families, samples: dump.samples })
    }
}

impl DumpError {
    /// The line where reading stopped, from 1.
    pub fn line(&self) -> usize {
        self.line
    }
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T, DumpError> {
    serde_json::from_str(text).map_err(|error| {
        let place = format!(" at line {} column {}", error.line(), error.column());
        let cause = match error.is_eof() {
            true => "it is cut off".into(),
            false => error.to_string().trim_end_matches(&place).into(),
        };
        DumpError { line: error.line().max(1), cause }
    })
}

/// The cause alone, for a caller who puts the file and the [line](Self::line) before it.
impl fmt::Display for DumpError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "not a whole jitkit dump: {}", self.cause)
    }
}

impl std::error::Error for DumpError {}
