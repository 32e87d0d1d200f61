//! Making a new pair of keys, in new files.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use jitkit_cache::{KeyId, Keyring};

use crate::error::Error;

/// What the owner of a new secret key must know. The key's file says it too.
pub const KEY_WARNING: &str =
    "Whoever holds the secret key can make every machine that accepts it run code.";

/// The public half of a new key.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PublicKey {
    /// The id of both halves.
    pub id: KeyId,
    /// The line that a key file needs in order to accept it.
    pub line: String,
}

/// Makes an Ed25519 key for bundles and remotes. The file `secret` can be read only by its owner,
/// and on Windows inherits the access list of its folder. `public` is for those who only load.
///
/// # Errors
///
/// If either file exists, even as a link that leads nowhere, or cannot be written. Neither is then
/// made.
pub fn generate_key(secret: &Path, public: Option<&Path>) -> Result<PublicKey, Error> {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed)
        .map_err(|cause| failure(secret, io::Error::other(cause.to_string())))?;
    let keyring = Keyring::ed25519(seed);
    let (id, public_half) = keyring.signer().zip(keyring.public()).expect("a secret key has both");
    let line = public_half.to_text().trim().to_owned();

    let comments = format!("# jitkit secret key {id}\n# {KEY_WARNING}\n# Its public key is {line}");
    write_new(secret, 0o600, &format!("{comments}\n{}", keyring.to_text()))?;
    let text = format!("# jitkit public key {id}\n{line}\n");
    public.map_or(Ok(()), |public| write_new(public, 0o644, &text)).inspect_err(|_| {
        let _ = fs::remove_file(secret);
    })?;
    Ok(PublicKey { id, line })
}

fn write_new(path: &Path, mode: u32, text: &str) -> Result<(), Error> {
    let mut options = File::options();
    // This refuses a link too, even one that leads nowhere.
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    #[cfg(not(unix))]
    let _ = mode;
    let mut file = options.open(path).map_err(|cause| failure(path, cause))?;
    file.write_all(text.as_bytes()).and_then(|()| file.sync_all()).map_err(|cause| {
        // A partial file would make the next attempt fail with "already exists".
        let _ = fs::remove_file(path);
        failure(path, cause)
    })
}

fn failure(path: &Path, cause: io::Error) -> Error {
    match cause.kind() {
        ErrorKind::AlreadyExists => Error::KeyFileExists { path: path.into() },
        _ => Error::Keygen { path: path.into(), cause },
    }
}
