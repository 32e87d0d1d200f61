//! One profile of AWS's files `~/.aws/config` and `~/.aws/credentials`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::variables::Variables;

const MAX_FILE_LEN: u64 = 16 << 20;

/// It is not `Debug`, since it holds secrets.
pub(crate) struct Profile {
    pub(crate) name: String,
    /// Whether `AWS_PROFILE` names it.
    pub(crate) is_chosen: bool,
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
            section(&read(config)?, is_in_config),
            section(&read(credentials)?, |header| header == name),
        ];
        if chosen.is_some() && sections.iter().all(Option::is_none) {
            return Err(format!(
                "AWS_PROFILE names {name:?}, which is in neither ~/.aws/config nor ~/.aws/credentials"
            ));
        }
        let settings = sections.into_iter().flatten().flatten().collect();
        Ok(Self { name: name.into(), is_chosen: chosen.is_some(), settings })
    }

    pub(crate) fn get(&self, setting: &str) -> Option<&str> {
        self.settings.get(setting).map(String::as_str).filter(|value| !value.is_empty())
    }
}

/// A file that is not there is empty. So is one in a home that this user cannot enter.
fn read(path: Option<PathBuf>) -> Result<String, String> {
    let (Some(path), mut bytes) = (path.filter(|path| path.exists()), Vec::new()) else {
        return Ok(String::new());
    };
    let read =
        File::open(&path).and_then(|file| file.take(MAX_FILE_LEN + 1).read_to_end(&mut bytes));
    match read {
        Ok(len) if len as u64 > MAX_FILE_LEN => Err(io::Error::other("it is larger than 16 MiB")),
        read => read,
    }
    .map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into())
}

/// The settings under the headers that are `wanted`, if there is such a header.
///
/// An INI parser would take the nested settings, as under `s3 =`, for the profile's own.
fn section(text: &str, wanted: impl Fn(&str) -> bool) -> Option<Vec<(String, String)>> {
    let (mut settings, mut is_inside, mut parent_indent) = (None, false, None);
    for line in text.lines() {
        let (indent, line) = (line.len() - line.trim_start().len(), line.trim());
        if let Some(header) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            (is_inside, parent_indent) = (wanted(header.0.trim()), None);
            settings = settings.or(is_inside.then(Vec::new));
        } else if let Some((name, value)) = line.split_once('=')
            && is_inside
            && !line.starts_with(['#', ';'])
            && parent_indent.is_none_or(|parent| indent <= parent)
        {
            parent_indent = value.trim().is_empty().then_some(indent);
            settings.as_mut()?.push((name.trim().to_ascii_lowercase(), value.trim().into()));
        }
    }
    settings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_section_leaves_out_comments_nested_settings_and_other_sections() {
        let text = "[a]\r\nx=1\r\n[ b ] # ours\r\n; y = 2\r\n\r\n  Region = eu \r\ns3 =\r\n  \
                    region = no\r\nkey = a=b\r\n[c]\r\nz = 3";
        let found = section(text, |header| header == "b").unwrap();
        let expected = [("region", "eu"), ("s3", ""), ("key", "a=b")];
        assert_eq!(found, expected.map(|(name, value)| (name.into(), value.into())));
        assert_eq!(section(text, |header| header == "d"), None);
    }
}
