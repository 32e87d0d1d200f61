//! The environment variables that count. Any other, `AWS_*` or not, is ignored.

use std::collections::BTreeMap;

/// `docs/remotes.md` lists the same.
const OBEYED: [&str; 24] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_CA_BUNDLE",
    "AWS_CONFIG_FILE",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_DEFAULT_REGION",
    "AWS_EC2_METADATA_DISABLED",
    "AWS_EC2_METADATA_SERVICE_ENDPOINT",
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_S3",
    "AWS_ENDPOINT_URL_STS",
    "AWS_PROFILE",
    "AWS_REGION",
    "AWS_ROLE_ARN",
    "AWS_ROLE_SESSION_NAME",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_SKIP_SIGNATURE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "HOME",
    "USERPROFILE",
];

/// Those that are set and not empty.
pub(crate) struct Variables(BTreeMap<&'static str, String>);

impl Variables {
    pub(crate) fn new(
        all: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        let obeyed = all.into_iter().filter_map(|(name, value)| {
            let (name, value): (String, String) = (name.into(), value.into());
            let name = OBEYED.into_iter().find(|&obeyed| obeyed == name)?;
            (!value.is_empty()).then_some((name, value))
        });
        Self(obeyed.collect())
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        debug_assert!(OBEYED.contains(&name), "{name} is not in the list");
        self.0.get(name).map(String::as_str)
    }

    pub(crate) fn is_on(&self, name: &str) -> Result<bool, String> {
        let value = self.get(name).unwrap_or("false").to_ascii_lowercase();
        value.parse().map_err(|_| format!("{name} takes `true` or `false`"))
    }
}
