//! An entry, as a listing and an explanation give it.

use std::time::{Duration, SystemTime};

use jitkit_cache::inspect::{Content, Description};
use jitkit_cache::{Key, Unit};
use jitkit_cache_fs::Listed;
use serde::ser::{Serialize, SerializeStruct, Serializer};

/// The stored code of one overload.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// What was compiled.
    pub unit: Unit,
    /// The overload's signature, if its compiler gave one as text.
    pub signature: Option<String>,
    /// The key that it is stored under.
    pub key: Key,
    /// The length of its file.
    pub bytes: u64,
    /// How long its compile took.
    pub compile_time: Duration,
    /// When it was last saved or loaded. A load is recorded only to the hour.
    pub last_used: SystemTime,
}

impl Entry {
    /// `None` for a manifest.
    pub(crate) fn new(listed: &Listed, description: &Description) -> Option<Self> {
        let Content::Entry { compile_time, .. } = description.content else { return None };
        Some(Self {
            unit: description.unit.clone(),
            signature: description.signature().map(String::from),
            key: listed.key,
            bytes: listed.len,
            compile_time,
            last_used: listed.used,
        })
    }
}

impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let since_1970 = self.last_used.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let mut fields = serializer.serialize_struct("Entry", 8)?;
        fields.serialize_field("unit", &self.unit.to_string())?;
        fields.serialize_field("unit_id", self.unit.id().as_str())?;
        fields.serialize_field("compiler", self.unit.compiler())?;
        fields.serialize_field("signature", &self.signature)?;
        fields.serialize_field("key", &self.key.to_string())?;
        fields.serialize_field("bytes", &self.bytes)?;
        fields.serialize_field("compile_seconds", &self.compile_time.as_secs_f64())?;
        fields.serialize_field("last_used", &since_1970.as_secs())?;
        fields.end()
    }
}
