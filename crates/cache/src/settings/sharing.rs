//! From the settings for sharing to keys and a remote.

use std::env;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jitkit_cache_core::Keyring;
use jitkit_cache_remote::{Endpoint, Remote, Scheme, program};

use super::SettingsError;

pub(super) const REMOTE: &str = "JITKIT_CACHE_REMOTE";
pub(super) const KEY_FILE: &str = "JITKIT_CACHE_KEY_FILE";

const MAX_KEY_FILE_LEN: u64 = 64 << 10;
const HOW_TO_MAKE_ONE: &str = "make one with `jitkit cache keygen FILE --public PUBLIC_FILE`";

#[derive(Clone, Debug, Default)]
pub(super) struct SharingOptions {
    /// As an endpoint, so that it is never printed with its password.
    pub(super) remote: Option<Endpoint>,
    pub(super) read_only: bool,
    pub(super) fetches_ahead: bool,
    pub(super) timeout: Option<Duration>,
    pub(super) key_files: Vec<PathBuf>,
    pub(super) keyring: Option<Keyring>,
    pub(super) schemes: Vec<Scheme>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Sharing {
    pub(super) keyring: Option<Keyring>,
    pub(super) remote: Option<Remote>,
}

impl SharingOptions {
    pub(super) fn open(&self) -> Result<Sharing, SettingsError> {
        let keyrings = self.key_files.iter().map(|path| read_keys(path));
        let keyrings = keyrings.collect::<Result<Vec<_>, _>>()?;
        let keyring =
            self.keyring.clone().into_iter().chain(keyrings).reduce(|a, b| a.accepting(&b));
        let open_remote = |endpoint| self.remote(endpoint, keyring.clone());
        let remote = self.remote.clone().map(open_remote).transpose()?;
        Ok(Sharing { keyring, remote })
    }

    fn remote(
        &self,
        endpoint: Endpoint,
        keyring: Option<Keyring>,
    ) -> Result<Remote, SettingsError> {
        let endpoint = endpoint
            .with_read_only(self.read_only)
            .with_timeout(self.timeout.unwrap_or(Endpoint::DEFAULT_TIMEOUT));
        let shown = endpoint.to_string();
        let wrong = |why: String| SettingsError::new(REMOTE, format_args!("is {shown}, but {why}"));

        let scheme = self.scheme(&endpoint.scheme()).map_err(wrong)?;
        let keyring = keyring.ok_or_else(|| {
            let need = format!("a remote needs a key: {HOW_TO_MAKE_ONE}");
            wrong(format!("{need}, and name it in {KEY_FILE} on every machine"))
        })?;
        let remote =
            Remote::open(&scheme, endpoint, keyring).map_err(|cause| wrong(cause.to_string()))?;
        Ok(if self.fetches_ahead { remote.fetching_ahead() } else { remote })
    }

    /// Finds the scheme `name` among the caller's schemes, then the built-in ones, then the backend
    /// programs on the `PATH`.
    fn scheme(&self, name: &str) -> Result<Scheme, String> {
        let linked: Vec<_> = self.schemes.iter().rev().cloned().chain(built_in()).collect();
        let on_path = || program::find(name, &env::var_os("PATH")?);
        let found = linked.iter().find(|scheme| scheme.name() == name).cloned();
        found.or_else(on_path).ok_or_else(|| {
            let plain = linked.iter().map(Scheme::name).filter(|known| !known.contains('+'));
            let known = plain.map(|known| format!("{known}://")).collect::<Vec<_>>().join(", ");
            let remedy = match feature_for(name) {
                Some(feature) => format!(": build it with the feature `{feature}` of jitkit-cache"),
                None if name.is_empty() => String::new(),
                None => format!(", and there is no {} on the PATH", program::name(name)),
            };
            format!("this program knows only {known}{remedy}")
        })
    }
}

fn built_in() -> impl Iterator<Item = Scheme> {
    let schemes = [crate::network_folder::scheme()].into_iter();
    #[cfg(feature = "http")]
    let schemes = schemes.chain(jitkit_cache_http::schemes());
    #[cfg(feature = "redis")]
    let schemes = schemes.chain(jitkit_cache_redis::schemes());
    #[cfg(feature = "s3")]
    let schemes = schemes.chain(jitkit_cache_s3::schemes());
    schemes
}

/// The feature of this crate that brings `scheme`.
fn feature_for(scheme: &str) -> Option<&'static str> {
    match scheme.split('+').next()? {
        "http" | "https" => Some("http"),
        "redis" | "rediss" | "valkey" | "valkeys" => Some("redis"),
        "s3" => Some("s3"),
        _ => None,
    }
}

fn read_keys(path: &Path) -> Result<Keyring, SettingsError> {
    let mut text = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(MAX_KEY_FILE_LEN + 1).read_to_end(&mut text));
    match read {
        // The file exists, so do not advise making a new key.
        Err(cause) if cause.kind() == ErrorKind::PermissionDenied => {
            let problem = format!("names {path:?}, which this user may not read");
            return Err(SettingsError::new(KEY_FILE, problem));
        }
        Err(cause) if cause.kind() == ErrorKind::NotFound => {
            let remedy = "correct the path, or copy your team's key there; if there is none yet,";
            let problem =
                format!("names {path:?}, which does not exist: {remedy} {HOW_TO_MAKE_ONE}");
            return Err(SettingsError::new(KEY_FILE, problem));
        }
        Err(cause) => Err(cause.to_string()),
        Ok(len) if len as u64 > MAX_KEY_FILE_LEN => Err("it is larger than 64 KiB".into()),
        Ok(_) => Keyring::parse(&text).map_err(|cause| cause.to_string()),
    }
    .map_err(|why| {
        let problem = format!("names {path:?}, which is no key file: {why}; {HOW_TO_MAKE_ONE}");
        SettingsError::new(KEY_FILE, problem)
    })
}
