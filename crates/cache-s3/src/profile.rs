//! One profile of AWS's files `~/.aws/config` and `~/.aws/credentials`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::variables::Variables;

const MAX_FILE_LEN: u64 = 16 << 20;

/// It is not `Debug`, since it holds secrets.
pub(crate) struct Profile {
    pub(crate) name: String,
    /// Whether `AWS_PROFILE` names it.
    pub(crate) is_chosen: bool,
    /// A file of credentials that a variable names, and that is not there.
    pub(crate) missing_file: Option<String>,
    settings: BTreeMap<String, String>,
}

impl Profile {
    /// The one that `AWS_PROFILE` names, which must exist; or else the default, which need not.
    pub(crate) fn load(variables: &Variables) -> Result<Self, String> {
        let chosen = variables.get("AWS_PROFILE");
        let name = chosen.unwrap_or("default");
        let home = variables.get("HOME").or(variables.get("USERPROFILE"));
        let path = |variable, usual| {
            let in_home = || home.map(|home| Path::new(home).join(".aws").join(usual));
            variables.get(variable).map(PathBuf::from).or_else(in_home)
        };
        let [config, credentials] =
            [path("AWS_CONFIG_FILE", "config"), path("AWS_SHARED_CREDENTIALS_FILE", "credentials")];
        let is_in_config = |header: &str| match header.strip_prefix("profile") {
            Some(rest) if rest.starts_with(char::is_whitespace) => {
                rest.trim().trim_matches('"') == name
            }
            _ => header == "default" && name == "default",
        };
        let sections = [
            read(config.as_deref(), is_in_config)?,
            read(credentials.as_deref(), |header| header == name)?,
        ];
        if chosen.is_some() && sections.iter().all(Option::is_none) {
            let [config, credentials] = [config, credentials].map(Option::unwrap_or_default);
            return Err(format!(
                "AWS_PROFILE names {name:?}, which is in neither {config:?} nor {credentials:?}"
            ));
        }
        let settings = sections.into_iter().flatten().flatten().collect();
        let named = variables.get("AWS_SHARED_CREDENTIALS_FILE");
        let missing_file = named.filter(|path| !Path::new(path).exists()).map(String::from);
        Ok(Self { name: name.into(), is_chosen: chosen.is_some(), missing_file, settings })
    }

    pub(crate) fn get(&self, setting: &str) -> Option<&str> {
        self.settings.get(setting).map(String::as_str).filter(|value| !value.is_empty())
    }
}

type Section = Option<Vec<(String, String)>>;

/// A file that is not there is empty. So is one in a home that this user cannot enter.
fn read(path: Option<&Path>, wanted: impl Fn(&str) -> bool) -> Result<Section, String> {
    let (Some(path), mut bytes) = (path.filter(|path| path.exists()), Vec::new()) else {
        return Ok(None);
    };
    match File::open(path).and_then(|file| file.take(MAX_FILE_LEN + 1).read_to_end(&mut bytes)) {
        Err(cause) => Err(cause.to_string()),
        Ok(len) if len as u64 > MAX_FILE_LEN => Err("it is larger than 16 MiB".into()),
        Ok(_) => section(&encoding_rs::UTF_8.decode(&bytes).0, wanted),
    }
    .map_err(|why| format!("cannot read {}: {why}", path.display()))
}

/// The settings under the headers that are `wanted`, if there is such a header.
///
/// An INI parser would take the nested settings, as under `s3 =`, for the profile's own.
fn section(text: &str, wanted: impl Fn(&str) -> bool) -> Result<Section, String> {
    let (mut settings, mut is_inside, mut parent_indent) = (None, false, None);
    for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
        let (indent, line) = (line.len() - line.trim_start().len(), line.trim());
        let is_nested = parent_indent.is_some_and(|parent| indent > parent);
        if let Some(header) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            (is_inside, parent_indent) = (wanted(header.0.trim()), None);
            settings = settings.or(is_inside.then(Vec::new));
        } else if is_inside && !is_nested && !line.is_empty() && !line.starts_with(['#', ';']) {
            let malformed = || format!("line {number} is not `NAME = VALUE`");
            let (name, value) = line.split_once(['=', ':']).ok_or_else(malformed)?;
            parent_indent = value.trim().is_empty().then_some(indent);
            let setting = (name.trim().to_ascii_lowercase(), value.trim().into());
            settings.get_or_insert_default().push(setting);
        }
    }
    Ok(settings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_section_leaves_out_comments_nested_settings_and_other_sections() {
        let text = "[a]\r\nx\r\n[ b ] # ours\r\n; y = 2\r\n\r\n  Region: eu \r\ns3 =\r\n  \
                    region = no\r\nkey = a=b\r\n[c]\r\nz = 3";
        let found = section(text, |header| header == "b").unwrap().unwrap();
        let expected = [("region", "eu"), ("s3", ""), ("key", "a=b")];
        assert_eq!(found, expected.map(|(name, value)| (name.into(), value.into())));
        assert_eq!(section(text, |header| header == "d"), Ok(None));
        assert!(section(text, |header| header == "a").unwrap_err().starts_with("line 2"));
    }
}
