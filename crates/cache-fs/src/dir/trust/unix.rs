//! Trust by owner and mode.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, lchown};
use std::path::Path;
use std::sync::OnceLock;

use jitkit_cache_core::{Error, ErrorKind, Root};
use rustix::process::{getegid, geteuid, getgroups};

/// A link could lead to any file that the user owns, and opening a FIFO would block.
const OPEN_FLAGS: i32 = libc::O_NOFOLLOW | libc::O_NONBLOCK;

const GROUP_WRITES: u32 = 0o020;
const OTHERS_WRITE: u32 = 0o002;

#[derive(Debug)]
pub(in crate::dir) struct Policy {
    audience: Audience,
    /// Whether the user trusts the members of the folder's group.
    trusts_group: bool,
    /// The group of the folder when it was first checked, if it is shared with it.
    group: OnceLock<u32>,
}

/// Whom new files and folders are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Audience {
    Private,
    /// The superuser writes into this user's home, as in a container image's build. The cache must
    /// stay usable by that user.
    HomeOwner {
        user: u32,
        group: u32,
    },
    Readers,
    Group,
    /// Nothing is checked, and what is made gets the mode of its folder.
    Anyone,
}

impl Policy {
    pub(in crate::dir) fn new(root: &Root, trusts_group: bool) -> Self {
        let audience = match (root.is_private(), trusts_group) {
            (true, _) => home_owner(root.path()).unwrap_or(Audience::Private),
            (false, false) => Audience::Readers,
            (false, true) => Audience::Group,
        };
        Self { audience, trusts_group, group: OnceLock::new() }
    }

    pub(in crate::dir) fn anyone() -> Self {
        Self { audience: Audience::Anyone, trusts_group: false, group: OnceLock::new() }
    }

    pub(in crate::dir) fn is_superuser() -> bool {
        geteuid().is_root()
    }

    pub(in crate::dir) fn may_write(folder: &Path) -> bool {
        use rustix::fs::{Access, AtFlags, CWD, accessat};
        accessat(CWD, folder, Access::WRITE_OK, AtFlags::EACCESS).is_ok()
    }

    fn audience(&self) -> Audience {
        if self.group.get().is_some() { Audience::Group } else { self.audience }
    }

    /// Checks the cache's subfolder, whose own metadata is `link`. It may be a trusted link.
    pub(in crate::dir) fn check_folder(&self, path: &Path, link: &Metadata) -> Result<(), Error> {
        let folder = fs::metadata(path).map_err(|cause| Error::io("examine", path, &cause))?;
        // A stranger who made the folder first must not get to choose the group.
        let could_be_shared = is_own(&folder) || is_member(folder.gid());
        let is_opened = folder.mode() & GROUP_WRITES != 0;
        let is_shared = self.trusts_group && (self.audience == Audience::Group || is_opened);
        if could_be_shared && (is_shared || is_opened && is_openshift_group(folder.gid())) {
            self.group.get_or_init(|| folder.gid());
        }
        let verdict = match folder.is_dir() {
            true if self.audience == Audience::Anyone && link.is_symlink() => Err("it is a link"),
            true => self.check_owner(link).and_then(|()| self.check(&folder)),
            false => Err("it is not a folder"),
        };
        verdict.map_err(|why| {
            let sharing_would_fix_it = !self.trusts_group
                && could_be_shared
                && folder.mode() & (GROUP_WRITES | OTHERS_WRITE) == GROUP_WRITES;
            let remedy = match sharing_would_fix_it {
                true => format!(
                    "if you trust all members of group {}, set JITKIT_CACHE_SHARING=group",
                    folder.gid()
                ),
                false => "remove it, or correct its owner and mode".into(),
            };
            let message = format!(
                "{} is not trusted with executable code, since {why}; {remedy}, or else name \
                 another folder in JITKIT_CACHE_DIR",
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
            mode if mode & OTHERS_WRITE != 0 => Err("anyone can write to it"),
            mode if mode & GROUP_WRITES == 0 => Ok(()),
            _ if self.is_shared(found) => Ok(()),
            _ => Err("its group can write to it"),
        }
    }

    fn check_owner(&self, found: &Metadata) -> Result<(), &'static str> {
        if is_own(found) || self.is_shared(found) { Ok(()) } else { Err("another user owns it") }
    }

    fn is_shared(&self, found: &Metadata) -> bool {
        self.audience == Audience::Anyone || self.group.get() == Some(&found.gid())
    }

    /// Opens a cache that this user made before to the group of its root. Call it before any check,
    /// which would take the cache's present group for the one to trust.
    pub(in crate::dir) fn admit_group(&self, root: &Path, cache: &Path) {
        let is_closed = |cache: Metadata| cache.is_dir() && cache.mode() & GROUP_WRITES == 0;
        if self.audience == Audience::Group
            && fs::symlink_metadata(cache).is_ok_and(is_closed)
            && let Ok(root) = fs::metadata(root)
        {
            let _ = open_to(root.gid(), cache);
        }
    }

    /// Fails if another member has made the cache, and keeps it closed to the group.
    pub(in crate::dir) fn check_group_is_admitted(&self, cache: &Path) -> Result<(), Error> {
        let is_closed = |found: Metadata| !is_own(&found) && found.mode() & GROUP_WRITES == 0;
        if !fs::metadata(cache).is_ok_and(is_closed) {
            return Ok(());
        }
        let remedy = "its owner must use it once with JITKIT_CACHE_SHARING=group";
        let why = format_args!("{} is closed to its group's writes: {remedy}", cache.display());
        Err(Error::new(ErrorKind::Denied, why))
    }

    pub(in crate::dir) fn create_root(&self, path: &Path) -> io::Result<()> {
        let missing = Vec::from_iter(path.ancestors().take_while(|folder| !folder.exists()));
        let is_private = matches!(self.audience, Audience::Private | Audience::HomeOwner { .. });
        DirBuilder::new()
            .recursive(true)
            .mode(if is_private { 0o700 } else { 0o777 })
            .create(path)?;
        if let Audience::HomeOwner { user, group } = self.audience {
            missing.iter().try_for_each(|folder| lchown(folder, Some(user), Some(group)))?;
        }
        Ok(())
    }

    /// Makes the cache's own subfolder.
    pub(in crate::dir) fn create_cache(&self, path: &Path) -> io::Result<()> {
        let Audience::HomeOwner { group, .. } = self.audience else { return self.create_dir(path) };
        DirBuilder::new().mode(0o750).create(path)?;
        lchown(path, None, Some(group))
    }

    pub(in crate::dir) fn create_dir(&self, path: &Path) -> io::Result<()> {
        let mode = match self.audience() {
            Audience::Private => 0o700,
            Audience::Readers | Audience::HomeOwner { .. } => 0o755,
            Audience::Group => 0o2775,
            // Whoever may write to the root may write here. Under a sticky bit they could not
            // replace each other's manifests.
            Audience::Anyone => fs::metadata(path.parent().unwrap_or(path))?.mode() & 0o2777,
        };
        DirBuilder::new().mode(mode).create(path)?;
        match self.audience() {
            // Undo the umask, which may have shut the group out. A member who writes before this
            // call fails one save.
            Audience::Group => fs::set_permissions(path, Permissions::from_mode(mode)),
            // Some network file systems have no modes.
            Audience::Anyone => fs::set_permissions(path, Permissions::from_mode(mode)).or(Ok(())),
            Audience::Private | Audience::HomeOwner { .. } | Audience::Readers => Ok(()),
        }
    }

    pub(in crate::dir) fn open_for_reading(&self, path: &Path) -> io::Result<File> {
        File::options().read(true).custom_flags(OPEN_FLAGS).open(path).map_err(explain_link_error)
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
        let mode = if self.audience() == Audience::Private { 0o600 } else { 0o644 };
        options.create(true).mode(mode).custom_flags(OPEN_FLAGS);
        let file = options.open(path).map_err(explain_link_error)?;
        let shared_mode = match self.audience() {
            Audience::Private | Audience::HomeOwner { .. } | Audience::Readers => return Ok(file),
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

/// OpenShift runs an image as some user whose own group is root's, so images are built with
/// `chmod g=u`. Elsewhere no ordinary user has that group.
fn is_openshift_group(group: u32) -> bool {
    group == 0 && getegid().is_root() && !geteuid().is_root()
}

/// Gives what this user owns below `path` to `group`. A folder comes after what it holds, so that
/// nobody else can write to it meanwhile.
fn open_to(group: u32, path: &Path) -> io::Result<()> {
    let found = fs::symlink_metadata(path)?;
    if found.is_symlink() || found.uid() != geteuid().as_raw() {
        return Ok(());
    }
    lchown(path, None, Some(group))?;
    for entry in found.is_dir().then(|| fs::read_dir(path)).transpose()?.into_iter().flatten() {
        // It may have just been evicted.
        let _ = open_to(group, &entry?.path());
    }
    fs::set_permissions(path, Permissions::from_mode(if found.is_dir() { 0o2775 } else { 0o664 }))
}

/// When running as the superuser: the ordinary user who owns `root`, or its nearest existing
/// ancestor.
fn home_owner(root: &Path) -> Option<Audience> {
    let nearest = || root.ancestors().find_map(|folder| fs::metadata(folder).ok());
    let home = geteuid().is_root().then(nearest).flatten().filter(|home| home.uid() != 0)?;
    Some(Audience::HomeOwner { user: home.uid(), group: home.gid() })
}

fn is_member(group: u32) -> bool {
    getgroups().unwrap_or_default().into_iter().chain([getegid()]).any(|gid| gid.as_raw() == group)
}

fn explain_link_error(cause: io::Error) -> io::Error {
    match cause.raw_os_error() {
        Some(libc::ELOOP) => io::Error::new(io::ErrorKind::InvalidData, "it is a symbolic link"),
        _ => cause,
    }
}
