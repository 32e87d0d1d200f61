//! An object file, and how it is linked, started and stopped under LLJIT.

#![expect(unsafe_code, reason = "it calls LLJIT, and the code that LLJIT has linked")]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::{fmt, mem, ptr};

use jitkit_cache_core::{Fingerprint, Origin};

use crate::{Error, Llvm};

/// The names that are added to an object. They differ between objects, which may share a JIT.
#[derive(Clone, Debug)]
pub(crate) struct Symbols {
    pub(crate) start: CString,
    pub(crate) start_with: CString,
    pub(crate) stop: CString,
    pub(crate) kept: CString,
}

impl Symbols {
    pub(crate) fn new(module: Fingerprint) -> Self {
        let name = |verb| CString::new(format!("jitkit_{verb}_{module:.32}")).unwrap_or_default();
        Self {
            start: name("start"),
            start_with: name("start_with"),
            stop: name("stop"),
            kept: name("kept"),
        }
    }
}

/// A relocatable object file.
#[derive(Clone)]
pub struct Object {
    llvm: Llvm,
    bytes: Vec<u8>,
    symbols: Symbols,
    origin: Origin,
}

impl Object {
    pub(crate) fn new(llvm: &Llvm, bytes: Vec<u8>, symbols: Symbols, origin: Origin) -> Self {
        Self { llvm: llvm.clone(), bytes, symbols, origin }
    }

    /// The file's content.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Whether it was loaded, and if not, why not.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// The name of the `void (void)` that runs its static constructors. A host that links
    /// [the bytes](Self::bytes) itself calls it first.
    pub fn start_symbol(&self) -> &CStr {
        &self.symbols.start
    }

    /// The name of the `void (void)` that runs its static destructors and `atexit` handlers. A host
    /// that links the bytes itself calls it before it frees the code. Otherwise `exit` runs them.
    pub fn stop_symbol(&self) -> &CStr {
        &self.symbols.stop
    }

    /// Adds a copy to the main library of `jit`. Objects that need each other are all added first,
    /// and then started.
    ///
    /// # Safety
    ///
    /// `jit` is an `LLVMOrcLLJITRef` of this object's LLVM, and runs its code in this process. It
    /// outlives the result, and the [`Running`] that comes of that.
    pub unsafe fn add_to(&self, jit: *mut c_void) -> Result<Added, Error> {
        let (api, orc) = (self.llvm.api(), self.llvm.orc()?);
        if jit.is_null() {
            return Err(Error::Link("the JIT is a null pointer".into()));
        }
        let copy = orc.LLVMCreateMemoryBufferWithMemoryRangeCopy;
        // SAFETY: The caller vouches for the JIT, which takes over the buffer.
        unsafe {
            let buffer = copy(self.bytes.as_ptr(), self.bytes.len(), c"jitkit".as_ptr());
            let library = (orc.LLVMOrcLLJITGetMainJITDylib)(jit);
            api.check((orc.LLVMOrcLLJITAddObjectFile)(jit, library, buffer))
                .map_err(Error::Link)?;
        }
        Ok(Added { llvm: self.llvm.clone(), jit, symbols: self.symbols.clone() })
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (len, origin) = (self.bytes.len(), &self.origin);
        f.debug_struct("Object").field("len", &len).field("origin", origin).finish_non_exhaustive()
    }
}

/// An object in a JIT, whose static constructors have not run.
#[derive(Debug)]
#[must_use = "its static constructors run only when it is started"]
pub struct Added {
    llvm: Llvm,
    jit: *mut c_void,
    symbols: Symbols,
}

// SAFETY: An LLJIT may be used from any thread.
unsafe impl Send for Added {}

impl Added {
    /// Links the object, and runs its static constructors. They get no arguments, and an empty
    /// `envp`.
    ///
    /// # Safety
    ///
    /// This runs the module's code.
    pub unsafe fn start(self) -> Result<Running, Error> {
        // SAFETY: The caller's promise is passed on. Both lists are empty, and static.
        unsafe { self.start_with(0, const { &ptr::null() }, const { &ptr::null() }) }
    }

    /// Like [`start`](Self::start), with the arguments of `main`, which glibc gives constructors too.
    ///
    /// # Safety
    ///
    /// This runs the module's code, which may keep the pointers.
    pub unsafe fn start_with(
        self,
        argc: c_int,
        argv: *const *const c_char,
        envp: *const *const c_char,
    ) -> Result<Running, Error> {
        type Start = extern "C-unwind" fn(isize, *const *const c_char, *const *const c_char);
        let (start, stop) =
            (self.address(&self.symbols.start_with)?, self.address(&self.symbols.stop)?);
        // SAFETY: Our two functions have these types.
        unsafe {
            mem::transmute::<usize, Start>(start)(argc as isize, argv, envp);
            Ok(Running { stop: mem::transmute::<usize, extern "C" fn()>(stop) })
        }
    }

    fn address(&self, name: &CStr) -> Result<usize, Error> {
        let (api, orc, mut address) = (self.llvm.api(), self.llvm.orc()?, 0);
        // SAFETY: `add_to` demands that the JIT is alive.
        unsafe { api.check((orc.LLVMOrcLLJITLookup)(self.jit, &raw mut address, name.as_ptr())) }
            .map_err(Error::Link)?;
        match address {
            0 => Err(Error::Link(format!("{name:?} has no address"))),
            _ => Ok(address as usize),
        }
    }
}

/// An object whose static constructors have run. Dropping it runs its destructors, and so does `exit`.
#[derive(Debug)]
#[must_use = "dropping it runs the static destructors"]
pub struct Running {
    stop: extern "C" fn(),
}

impl Drop for Running {
    fn drop(&mut self) {
        (self.stop)();
    }
}
