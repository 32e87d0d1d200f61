//! What a host has anyway: an LLVM, modules, and an LLJIT. With `llvm-sys`, this file would go.

#![expect(unsafe_code, reason = "it calls LLVM")]

use std::error::Error;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{env, ptr};

pub(crate) type Ref = *mut c_void;
pub(crate) type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Calls a function of the LLVM that [`load`] has loaded.
macro_rules! llvm {
    ($name:ident($($argument:expr => $parameter:ty),*) $(-> $result:ty)?) => {{
        type Function = unsafe extern "C" fn($($parameter),*) $(-> $result)?;
        let name = concat!(stringify!($name), "\0");
        let address = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr().cast());
        std::mem::transmute::<Ref, Option<Function>>(address).expect(name)($($argument),*)
    }};
}

/// Loads the library that `LIBLLVM` names, or else the newest that is installed.
pub(crate) fn load() -> Result<()> {
    // Global, so that the JIT also finds the C++ library that comes with it.
    let open = |name: &[u8]| {
        let flags = libc::RTLD_LAZY | libc::RTLD_GLOBAL;
        // SAFETY: The user vouches for the library.
        CString::new(name)
            .is_ok_and(|name| !unsafe { libc::dlopen(name.as_ptr(), flags) }.is_null())
    };
    if let Some(chosen) = env::var_os("LIBLLVM").filter(|path| !path.is_empty()) {
        // SAFETY: A failure leaves a message.
        let cause = || unsafe { text(libc::dlerror()) };
        return if open(chosen.as_bytes()) { Ok(()) } else { Err(cause().into()) };
    }
    let mut names = (14..40).rev().flat_map(|version| {
        [
            format!("libLLVM.so.{version}.1"),
            format!("libLLVM-{version}.so.1"),
            format!("libLLVM-{version}.so"),
        ]
    });
    if jitkit_cache_llvm::Llvm::in_process().is_ok() || names.any(|name| open(name.as_bytes())) {
        return Ok(());
    }
    Err("found no LLVM 14 or later: install one, or set LIBLLVM to its shared library".into())
}

/// Reads bitcode or IR text, into a context that is never freed.
pub(crate) fn read_module(path: &Path) -> Result<Ref> {
    let name = CString::new(path.as_os_str().as_bytes())?;
    let (mut buffer, mut module, mut message) = (ptr::null_mut(), ptr::null_mut(), ptr::null_mut());
    // SAFETY: The types are those of LLVM's headers, and a failure leaves a message.
    unsafe {
        let context = llvm!(LLVMContextCreate() -> Ref);
        let failed = llvm!(LLVMCreateMemoryBufferWithContentsOfFile(
            name.as_ptr() => *const c_char, &raw mut buffer => *mut Ref,
            &raw mut message => *mut *mut c_char) -> c_int)
            != 0
            || llvm!(LLVMParseIRInContext(context => Ref, buffer => Ref,
                &raw mut module => *mut Ref, &raw mut message => *mut *mut c_char) -> c_int)
                != 0;
        if failed {
            return Err(format!("cannot read {}: {}", path.display(), text(message)).into());
        }
    }
    Ok(module)
}

/// An LLJIT whose code can call the libraries of this process.
pub(crate) struct Jit(pub(crate) Ref);

impl Jit {
    pub(crate) fn new() -> Result<Self> {
        let (null, mut jit, mut symbols) = (ptr::null_mut(), ptr::null_mut(), ptr::null_mut());
        // SAFETY: The types are those of LLVM's headers, and the library takes over the generator.
        unsafe {
            check(llvm!(LLVMOrcCreateLLJIT(&raw mut jit => *mut Ref, null => Ref) -> Ref))?;
            check(llvm!(LLVMOrcCreateDynamicLibrarySearchGeneratorForProcess(
                &raw mut symbols => *mut Ref, 0 => c_char, null => Ref, null => Ref) -> Ref))?;
            let library = llvm!(LLVMOrcLLJITGetMainJITDylib(jit => Ref) -> Ref);
            llvm!(LLVMOrcJITDylibAddGenerator(library => Ref, symbols => Ref));
        }
        Ok(Self(jit))
    }

    pub(crate) fn lookup(&self, name: &CStr) -> Result<usize> {
        let mut address = 0;
        // SAFETY: The JIT is alive.
        unsafe {
            check(llvm!(LLVMOrcLLJITLookup(self.0 => Ref, &raw mut address => *mut u64,
                name.as_ptr() => *const c_char) -> Ref))?;
        }
        Ok(address as usize)
    }
}

impl Drop for Jit {
    fn drop(&mut self) {
        // SAFETY: The JIT is ours.
        _ = unsafe { check(llvm!(LLVMOrcDisposeLLJIT(self.0 => Ref) -> Ref)) };
    }
}

unsafe fn check(error: Ref) -> Result<()> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: The caller passes an `LLVMErrorRef`.
    Err(unsafe { text(llvm!(LLVMGetErrorMessage(error => Ref) -> *mut c_char)) }.into())
}

unsafe fn text(message: *const c_char) -> String {
    // SAFETY: The caller passes a C string.
    unsafe { CStr::from_ptr(message) }.to_string_lossy().trim_end().into()
}
