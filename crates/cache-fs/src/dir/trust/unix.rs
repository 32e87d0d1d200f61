//! Trust by owner and mode.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::sync::OnceLock;

use jitkit_cache_core::{Error, ErrorKind};
use rustix::process::{getegid, geteuid, getgroups};

/// A link could lead to any file that the user owns, and opening a FIFO would block.
const OPEN_FLAGS: i32 = libc::O_NOFOLLOW | libc::O_NONBLOCK;

#[derive(Debug)]
pub(in crate::dir) struct Policy {
    audience: Audience,
    /// The group of the folder when it was first checked, if it is shared with it.
    group: OnceLock<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Audience {
    Private,
    Readers,
    Group,
    /// Nothing is checked, and what is made gets the mode of its folder.
    Anyone,
}

impl Policy {
    pub(in crate::dir) fn new(private: bool, shared_with_group: bool) -> Self {
        let audience = match (private, shared_with_group) {
            (true, _) => Audience::Private,
            (false, false) => Audience::Readers,
            (false, true) => Audience::Group,
        };
        Self { audience, group: OnceLock::new() }
    }

    pub(in crate::dir) fn anyone() -> Self {
        Self { audience: Audience::Anyone, group: OnceLock::new() }
    }

    /// Checks the cache's subfolder, whose own metadata is `link`. It may be a trusted link.
    pub(in crate::dir) fn check_folder(&self, path: &Path, link: &Metadata) -> Result<(), Error> {
        let folder = fs::metadata(path).map_err(|cause| Error::io("examine", path, &cause))?;
        // A stranger who made the folder first must not get to choose the group.
        if self.audience == Audience::Group && (is_own(&folder) || is_member(folder.gid())) {
            self.group.get_or_init(|| folder.gid());
        }
        let verdict = match folder.is_dir() {
            true if self.audience == Audience::Anyone && link.is_symlink() => Err("it is a link"),
            true => self.check_owner(link).and_then(|()| self.check(&folder)),
            false => Err("it is not a folder"),
        };
        verdict.map_err(|why| {
            let message = format!(
                "{} is not trusted with executable code, since {why}; remove it, correct its owner \
                 and mode, or choose another cache folder",
                path.display()
            );
            Error::new(ErrorKind::Untrusted, message)
        })
    }

    /// Checks an open record too, since the folder can be replaced after its own check.
    pub(in crate::dir) fn check(&self, found: &Metadata) -> Result<(), &'static str> {
        self.check_owner(found)?;
        match found.mode() {
            _ if self.audience == Audience::Anyone => Ok(()),
            mode if mode & 0o002 != 0 => Err("anyone can write to it"),
            mode if mode & 0o020 != 0 && !self.is_shared(found) => Err("its group can write to it"),
            _ => Ok(()),
        }
    }

    fn check_owner(&self, found: &Metadata) -> Result<(), &'static str> {
        if is_own(found) || self.is_shared(found) { Ok(()) } else { Err("another user owns it") }
    }

    fn is_shared(&self, found: &Metadata) -> bool {
        self.audience == Audience::Anyone || self.group.get() == Some(&found.gid())
    }

    pub(in crate::dir) fn create_root(&self, path: &Path) -> io::Result<()> {
        let mode = if self.audience == Audience::Private { 0o700 } else { 0o777 };
        DirBuilder::new().recursive(true).mode(mode).create(path)
    }

    pub(in crate::dir) fn create_dir(&self, path: &Path) -> io::Result<()> {
        let mode = match self.audience {
            Audience::Private => 0o700,
            Audience::Readers => 0o755,
            Audience::Group => 0o2775,
            // Whoever may write to the root may write here. Under a sticky bit they could not
            // replace each other's manifests.
            Audience::Anyone => fs::metadata(path.parent().unwrap_or(path))?.mode() & 0o2777,
        };
        DirBuilder::new().mode(mode).create(path)?;
        match self.audience {
            // The umask must not shut the group out. A member who comes in between fails one save.
            Audience::Group => fs::set_permissions(path, Permissions::from_mode(mode)),
            // Some network file systems have no modes.
            Audience::Anyone => fs::set_permissions(path, Permissions::from_mode(mode)).or(Ok(())),
            Audience::Private | Audience::Readers => Ok(()),
        }
    }

    pub(in crate::dir) fn open_for_reading(&self, path: &Path) -> io::Result<File> {
        File::options().read(true).custom_flags(OPEN_FLAGS).open(path).map_err(name_links)
    }

    /// Opens a file, making it if need be. With `exclusive`, it must be new, and can be read back.
    pub(in crate::dir) fn open_for_writing(
        &self,
        path: &Path,
        exclusive: bool,
    ) -> io::Result<File> {
        self.open(path, File::options().read(exclusive).append(true).create_new(exclusive))
    }

    /// Opens a file to read and overwrite, making it if need be.
    pub(in crate::dir) fn open_for_updating(&self, path: &Path) -> io::Result<File> {
        self.open(path, File::options().read(true).write(true))
    }

    fn open(&self, path: &Path, options: &mut OpenOptions) -> io::Result<File> {
        let mode = if self.audience == Audience::Private { 0o600 } else { 0o644 };
        options.create(true).mode(mode).custom_flags(OPEN_FLAGS);
        let file = options.open(path).map_err(name_links)?;
        let shared_mode = match self.audience {
            Audience::Private | Audience::Readers => return Ok(file),
            Audience::Group => 0o664,
            Audience::Anyone => fs::metadata(path.parent().unwrap_or(path))?.mode() & 0o666,
        };
        // Someone else could have linked another of this user's files here.
        if file.metadata()?.nlink() > 1 {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "it is a hard link"));
        }
        // This fails for another user's file, which has the right mode already.
        let _ = file.set_permissions(Permissions::from_mode(shared_mode));
        Ok(file)
    }
}

fn is_own(found: &Metadata) -> bool {
    found.uid() == 0 || found.uid() == geteuid().as_raw()
}

fn is_member(group: u32) -> bool {
    getgroups().unwrap_or_default().into_iter().chain([getegid()]).any(|it| it.as_raw() == group)
}

fn name_links(cause: io::Error) -> io::Error {
    match cause.raw_os_error() {
        Some(libc::ELOOP) => io::Error::new(io::ErrorKind::InvalidData, "it is a symbolic link"),
        _ => cause,
    }
}
