//! The size limit of a remote's folder. It is kept in the folder, so that all writers agree on it.
//!
//! The file `jitkit.limit` holds a size such as `20G`, `none`, or `unset` until someone has chosen.
//! People may edit it.

use std::io::Read;

use bytesize::ByteSize;
use jitkit_cache_core::{Error, ErrorKind};

use super::folder::{Folder, is_absent};
use super::write;

pub(super) const NONE: u64 = u64::MAX;
const MAX_FILE_LEN: u64 = 1024;

/// The limit, or [`NONE`], if the folder is a remote's.
pub(super) fn read(folder: &Folder) -> Result<Option<u64>, Error> {
    Ok(read_choice(folder)?.map(|chosen| chosen.unwrap_or(NONE)))
}

/// `None` if there is no file, and `Some(None)` if it says `unset`.
fn read_choice(folder: &Folder) -> Result<Option<Option<u64>>, Error> {
    let (path, mut bytes) = (folder.limit(), Vec::new());
    let file = folder.policy.open_for_reading(&path);
    match file.and_then(|file| file.take(MAX_FILE_LEN).read_to_end(&mut bytes)) {
        Err(cause) if is_absent(&cause) => return Ok(None),
        read => read.map_err(|cause| Error::io("read", &path, &cause))?,
    };
    let text = encoding_rs::UTF_8.decode(&bytes).0.trim().to_ascii_lowercase();
    // A size under 4 KiB is a typo, such as `20` for `20G`, and would empty the folder.
    match text.parse() {
        Ok(ByteSize(limit @ 4096..)) => Ok(Some(Some(limit))),
        _ if text == "none" => Ok(Some(Some(NONE))),
        _ if text == "unset" => Ok(Some(None)),
        _ => {
            let why = "must hold a size of 4 KiB or more, such as `20G`, or `none`";
            Err(Error::new(ErrorKind::Invalid, format_args!("{} {why}", path.display())))
        }
    }
}

/// Stores `wanted` if nobody has chosen a limit, or a lower one. A writer never lowers it, since one
/// with an outdated URL would evict what the others keep.
pub(super) fn propose(folder: &Folder, wanted: Option<u64>) -> Result<(), Error> {
    let text = match (read_choice(folder)?, wanted) {
        (None, None) => "unset".into(),
        (None | Some(None), Some(wanted)) => wanted.to_string(),
        (Some(Some(stored)), Some(wanted)) if wanted > stored => wanted.to_string(),
        (Some(_), _) => return Ok(()),
    };
    // If two writers create the file at once, `unset` may overwrite a limit. The writer that has
    // the limit stores it again at its next start.
    write::replace(folder, &folder.limit(), format!("{text}\n").as_bytes())
}

#[cfg(test)]
mod tests {
    use jitkit_cache_core::Root;

    use super::*;
    use crate::dir::trust::Policy;

    #[test]
    fn the_limit_is_stored_even_if_its_temporary_file_is_taken_away() {
        let root = tempfile::tempdir().unwrap();
        let folder = Folder::with_policy(&Root::new(root.path()), Policy::anyone()).unwrap();
        folder.create().unwrap();
        std::fs::remove_dir(folder.temporaries()).unwrap();
        propose(&folder, Some(8192)).unwrap();
        assert_eq!(read(&folder).unwrap(), Some(8192));
    }
}
