//! A folder that several machines share, as a remote: `file:///mnt/cache`.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytesize::ByteSize;
use jitkit_cache_core::{Address, Backend, Blob, Error, ErrorKind, Key, Root, UnitId};
use jitkit_cache_fs::DirBackend;
use jitkit_cache_remote::{Endpoint, Scheme, parse_options, run_within};

/// The scheme `file`, for a folder on a network file system.
///
/// A URL is `file://` and an absolute path, and may end in `?max_size=20G`. Whoever can write to
/// the folder may use it, since only signed records are loaded from a remote.
pub(crate) fn scheme() -> Scheme {
    Scheme::new("file", NetworkFolder::open)
}

/// A lost server makes a call hang, with no way to time it out. So each runs on its own thread,
/// which is left behind if it takes too long.
#[derive(Debug)]
struct NetworkFolder {
    endpoint: Endpoint,
    share: Arc<Share>,
}

#[derive(Debug)]
struct Share {
    reader: DirBackend,
    root: Root,
    max_size: Option<u64>,
    /// Made by the first write, so that a reader needs no right to write.
    writer: OnceLock<DirBackend>,
}

impl NetworkFolder {
    fn open(endpoint: &Endpoint) -> Result<Self, Error> {
        let (path, max_size) =
            parse(endpoint.url()).map_err(|cause| Error::new(ErrorKind::Invalid, cause))?;
        let root = Root::new(path);
        let reader = DirBackend::open_untrusted(&root)?.marking_use(!endpoint.is_read_only());
        let share = Share { reader, root, max_size, writer: OnceLock::new() };
        Ok(Self { endpoint: endpoint.clone(), share: Arc::new(share) })
    }

    fn within<T: Send + 'static>(
        &self,
        limit: Duration,
        call: impl FnOnce(&Share) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let share = self.share.clone();
        run_within(limit, move || call(&share))
    }
}

impl Share {
    /// The first write makes the root, but no folder above it: that share is not mounted.
    fn require_root(&self) -> Result<(), Error> {
        let root = self.root.path();
        let wanted = if root.exists() { root } else { root.parent().unwrap_or(root) };
        let missing = || format!("there is no folder {}; make it or mount it", wanted.display());
        wanted.is_dir().then_some(()).ok_or_else(|| Error::new(ErrorKind::Io, missing()))
    }

    fn writer(&self) -> Result<&DirBackend, Error> {
        if let Some(writer) = self.writer.get() {
            return Ok(writer);
        }
        self.require_root()?;
        let writer = DirBackend::open_for_anyone(&self.root, self.max_size)?;
        Ok(self.writer.get_or_init(|| writer))
    }
}

impl Backend for NetworkFolder {
    fn get(&self, Address { unit, key }: Address<'_>) -> Result<Option<Blob>, Error> {
        let [measured, unit] = [unit.clone(), unit.clone()];
        let len = self.within(self.endpoint.timeout(), move |share| {
            match share.reader.get_tail(Address { unit: &measured, key }, 0)? {
                Some((_, len)) => Ok(len),
                None => share.require_root().map(|()| 0),
            }
        })?;
        let get = move |share: &Share| share.reader.get(Address { unit: &unit, key });
        self.within(self.endpoint.timeout_for(len), get)
    }

    fn put(&self, Address { unit, key }: Address<'_>, record: &[u8]) -> Result<(), Error> {
        self.endpoint.check_writable()?;
        let (unit, record) = (unit.clone(), record.to_vec());
        self.within(self.endpoint.timeout_for(record.len() as u64), move |share| {
            share.writer()?.put(Address { unit: &unit, key }, &record)
        })
    }

    fn remove(&self, Address { unit, key }: Address<'_>) -> Result<(), Error> {
        self.endpoint.check_writable()?;
        let unit = unit.clone();
        let remove = move |share: &Share| share.writer()?.remove(Address { unit: &unit, key });
        self.within(self.endpoint.timeout(), remove)
    }

    fn list(&self, unit: &UnitId, limit: usize) -> Result<Vec<Key>, Error> {
        let unit = unit.clone();
        self.within(self.endpoint.timeout(), move |share| share.reader.list(&unit, limit))
    }
}

fn parse(url: &str) -> Result<(PathBuf, Option<u64>), String> {
    let rest = url.split_once("://").unwrap_or_default().1;
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let given = parse_options(query, &["max_size"]).map_err(|cause| cause.to_string())?;
    let max_size = given.get("max_size").map(|size| match size.parse() {
        Ok(ByteSize(bytes @ 4096..)) => Ok(bytes),
        _ => Err("`max_size` takes a size from `4KiB`, such as `20G`"),
    });
    let max_size = max_size.transpose()?;
    let path = path.strip_prefix("localhost").filter(|rest| rest.starts_with('/')).unwrap_or(path);
    let path = percent_encoding::percent_decode_str(path)
        .decode_utf8()
        .map_err(|cause| cause.to_string())?;
    let path = match (cfg!(windows), path.strip_prefix('/')) {
        (true, Some(with_drive)) => with_drive.into(),
        (true, None) => format!("//{path}"),
        (false, _) => path.into_owned(),
    };
    match PathBuf::from(path) {
        path if path.is_absolute() => Ok((path, max_size)),
        _ => Err("it takes an absolute path, as in `file:///mnt/cache`".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_network_folder_conforms() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().display().to_string().replace('\\', "/");
        let endpoint = Endpoint::new(format!("file:///{}", path.trim_start_matches('/')));
        let backend = NetworkFolder::open(&endpoint.with_timeout(Duration::from_secs(60)));
        jitkit_cache_core::conformance::check(backend.unwrap());
    }
}
