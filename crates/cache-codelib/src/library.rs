//! [`CodeLibrary`]: machine code that is not yet tied to an address.

use std::collections::BTreeMap;

/// Object code, the symbols it defines, and the relocations that a loader must apply to it.
///
/// Everything outside the code is referred to by name, since ids and addresses do not outlive a
/// process. A library is checked as it is built, so every offset in one lies within its code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeLibrary {
    code: Vec<u8>,
    alignment: u64,
    symbols: BTreeMap<String, u64>,
    relocations: Vec<Relocation>,
    dynamic_globals: Vec<String>,
}

/// A place in the code that needs the address of something.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Relocation {
    /// Where the patch starts, in bytes from the start of the code.
    pub offset: u64,
    /// How to patch, in the compiler's own words, such as `R_X86_64_PLT32`.
    pub kind: String,
    /// The symbol whose address is needed: one of the library's, or one that the loader finds.
    pub target: String,
    /// What to add to that address.
    pub addend: i64,
}

/// Why some parts do not make a [`CodeLibrary`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LibraryError {
    /// The alignment is not a power of two.
    #[error("the alignment {0} is not a power of two")]
    Alignment(u64),
    /// The named symbol is defined twice.
    #[error("the symbol `{0}` is defined twice")]
    DuplicateSymbol(String),
    /// The named symbol lies beyond the code.
    #[error("the symbol `{0}` lies beyond the end of the code")]
    SymbolOutOfRange(String),
    /// The relocation at this offset lies beyond the code.
    #[error("the relocation at offset {0} lies beyond the end of the code")]
    RelocationOutOfRange(u64),
}

impl Relocation {
    /// A relocation that patches the address of `target`, plus `addend`, in at `offset`.
    pub fn new(
        offset: u64,
        kind: impl Into<String>,
        target: impl Into<String>,
        addend: i64,
    ) -> Self {
        Self { offset, kind: kind.into(), target: target.into(), addend }
    }
}

impl CodeLibrary {
    /// A library of `code`, to be loaded at a multiple of `alignment` bytes.
    ///
    /// # Errors
    ///
    /// If `alignment` is not a power of two.
    pub fn new(code: impl Into<Vec<u8>>, alignment: u64) -> Result<Self, LibraryError> {
        if !alignment.is_power_of_two() {
            return Err(LibraryError::Alignment(alignment));
        }
        Ok(Self {
            code: code.into(),
            alignment,
            symbols: BTreeMap::new(),
            relocations: Vec::new(),
            dynamic_globals: Vec::new(),
        })
    }

    /// Defines `name` at `offset`, which may be the very end of the code.
    ///
    /// # Errors
    ///
    /// If `name` is already defined, or `offset` is beyond the end.
    pub fn add_symbol(&mut self, name: impl Into<String>, offset: u64) -> Result<(), LibraryError> {
        let name = name.into();
        if offset > self.code.len() as u64 {
            return Err(LibraryError::SymbolOutOfRange(name));
        }
        if self.symbols.contains_key(&name) {
            return Err(LibraryError::DuplicateSymbol(name));
        }
        self.symbols.insert(name, offset);
        Ok(())
    }

    /// Adds a relocation after those added so far.
    ///
    /// # Errors
    ///
    /// If it does not start within the code. Only the compiler knows how wide its kinds are.
    pub fn add_relocation(&mut self, relocation: Relocation) -> Result<(), LibraryError> {
        if relocation.offset >= self.code.len() as u64 {
            return Err(LibraryError::RelocationOutOfRange(relocation.offset));
        }
        self.relocations.push(relocation);
        Ok(())
    }

    /// Records that the code has this process's address of `name` built in, with no relocation.
    ///
    /// Such code would be wrong in any other process, so a cache refuses to save it.
    pub fn add_dynamic_global(&mut self, name: impl Into<String>) {
        self.dynamic_globals.push(name.into());
    }

    /// The code, with no relocation applied.
    pub fn code(&self) -> &[u8] {
        &self.code
    }

    /// The power of two that the code's address must be a multiple of.
    pub fn alignment(&self) -> u64 {
        self.alignment
    }

    /// The offset of `name`, if the library defines it.
    pub fn symbol(&self, name: &str) -> Option<u64> {
        self.symbols.get(name).copied()
    }

    /// The symbols that the library defines and their offsets, sorted by name.
    pub fn symbols(&self) -> impl ExactSizeIterator<Item = (&str, u64)> {
        self.symbols.iter().map(|(name, offset)| (name.as_str(), *offset))
    }

    /// The relocations, in the order they were added.
    pub fn relocations(&self) -> &[Relocation] {
        &self.relocations
    }

    /// The names given to [`add_dynamic_global`](Self::add_dynamic_global).
    pub fn dynamic_globals(&self) -> &[String] {
        &self.dynamic_globals
    }
}
