//! Making a new signing key, in a new file.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use jitkit_cache::{KeyId, Keyring};

use crate::error::Error;

/// What the owner of a new key must know. The key's file says it too.
pub const KEY_WARNING: &str =
    "Whoever holds this key can make every machine that accepts it run code.";

/// Makes a signing key for bundles and remotes, in a new file that only its owner can read, and
/// returns its id. On Windows, the file inherits the access list of its folder.
///
/// # Errors
///
/// If `path` exists, even as a link that leads nowhere, or cannot be written.
pub fn generate_key(path: impl AsRef<Path>) -> Result<KeyId, Error> {
    let path = path.as_ref();
    write_new_key(path).map_err(|cause| match cause.kind() {
        ErrorKind::AlreadyExists => Error::KeyFileExists { path: path.into() },
        _ => Error::Keygen { path: path.into(), cause },
    })
}

fn write_new_key(path: &Path) -> io::Result<KeyId> {
    let mut secret = [0; 32];
    getrandom::fill(&mut secret).map_err(|cause| io::Error::other(cause.to_string()))?;
    let keyring = Keyring::new(secret);
    let id = keyring.signer();
    let text = format!("# jitkit signing key {id}\n# {KEY_WARNING}\n{}", keyring.to_text());
    write_private(path, &text).map(|()| id)
}

fn write_private(path: &Path, text: &str) -> io::Result<()> {
    let mut options = File::options();
    // This refuses a link too, even one that leads nowhere.
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.open(path)?;
    file.write_all(text.as_bytes()).and_then(|()| file.sync_all()).inspect_err(|_| {
        // Half a key would only be in the way of the next attempt.
        let _ = fs::remove_file(path);
    })
}
