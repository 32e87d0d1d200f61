//! What can be chosen about a directory backend.

/// How a [`DirBackend`](crate::DirBackend) is opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct DirOptions {
    pub(super) max_size: u64,
    pub(super) shared_with_group: bool,
}

impl DirOptions {
    /// A limit of 5 GiB, and no sharing.
    pub const fn new() -> Self {
        Self { max_size: 5 << 30, shared_with_group: false }
    }

    /// Sets the size limit of the root. A write that passes it evicts the least recently used
    /// entries. Sizes are rounded up to 4 KiB, as on disk.
    pub const fn max_size(self, bytes: u64) -> Self {
        Self { max_size: bytes, ..self }
    }

    /// Lets the folder's group write to it, and trusts every member: each can then make the others
    /// run code. A private root stays private, unless someone else has opened it to its group, as
    /// Kubernetes does with a volume. It has no effect on Windows.
    pub const fn shared_with_group(self, shared_with_group: bool) -> Self {
        Self { shared_with_group, ..self }
    }

    /// The size limit, in bytes.
    pub const fn size_limit(&self) -> u64 {
        self.max_size
    }

    /// Whether the folder's group may write to it.
    pub const fn is_shared_with_group(&self) -> bool {
        self.shared_with_group
    }
}

impl Default for DirOptions {
    fn default() -> Self {
        Self::new()
    }
}
