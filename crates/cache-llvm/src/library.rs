//! Finding the LLVM that the host has loaded.

#![expect(unsafe_code, reason = "it calls the dynamic loader, and LLVM")]

use std::ffi::{CStr, CString, c_void};
use std::mem;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use jitkit_cache_core::Fingerprint;

use crate::api::{Api, Orc, Ref};
use crate::{Error, build_fingerprint};

/// The name of the backend for this processor, in `LLVMInitializeX86Target`.
const BACKEND: &str = cfg_select! {
    any(target_arch = "x86", target_arch = "x86_64") => "X86",
    target_arch = "aarch64" => "AArch64",
    target_arch = "arm" => "ARM",
    target_arch = "loongarch64" => "LoongArch",
    target_arch = "powerpc64" => "PowerPC",
    target_arch = "riscv64" => "RISCV",
    target_arch = "s390x" => "SystemZ",
    _ => "",
};

/// One build of LLVM, in this process. It is cheap to clone.
///
/// Making one registers the backend for this processor. The host registers any other.
#[derive(Clone, Debug)]
pub struct Llvm(Arc<Library>);

#[derive(Debug)]
struct Library {
    api: Api,
    orc: Result<Orc, Error>,
    build: Fingerprint,
}

impl Llvm {
    /// The LLVM that the program is dynamically linked to, or has loaded with `RTLD_GLOBAL`.
    pub fn in_process() -> Result<Self, Error> {
        // SAFETY: A symbol with one of LLVM's names is LLVM's.
        unsafe { Self::from_lookup(|name| libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr())) }
    }

    /// The LLVM in a shared library, such as `libLLVM-19.so`. It stays loaded.
    ///
    /// # Safety
    ///
    /// Loading a library runs its code. If the host has loaded an LLVM, this must be the same.
    pub unsafe fn open(library: impl AsRef<Path>) -> Result<Self, Error> {
        let path = CString::new(library.as_ref().as_os_str().as_bytes())
            .map_err(|cause| Error::Load(cause.to_string()))?;
        // SAFETY: The caller vouches for the library, and a failure leaves a message for this thread.
        unsafe {
            let handle = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_LOCAL);
            if handle.is_null() {
                return Err(Error::Load(CStr::from_ptr(libc::dlerror()).to_string_lossy().into()));
            }
            Self::from_lookup(|name| libc::dlsym(handle, name.as_ptr()))
        }
    }

    /// The LLVM whose functions `find` looks up by name, as for one that is linked statically.
    ///
    /// # Safety
    ///
    /// `find` gives null, or the address of LLVM's function of that name, which stays loaded.
    pub unsafe fn from_lookup(mut find: impl FnMut(&CStr) -> *mut c_void) -> Result<Self, Error> {
        // SAFETY: The caller vouches for `find`.
        let (api, orc) = unsafe { (Api::find(&mut find)?, Orc::find(&mut find)) };
        // LLVM's registry has no lock of its own.
        static REGISTERING: Mutex<()> = Mutex::new(());
        let registering = REGISTERING.lock();
        for part in ["TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"] {
            let name = CString::new(format!("LLVMInitialize{BACKEND}{part}")).unwrap_or_default();
            // SAFETY: Each of these has this type, and may be called again.
            let register = unsafe { mem::transmute::<Ref, Option<extern "C" fn()>>(find(&name)) };
            register.inspect(|register| register());
        }
        drop(registering);
        let build = build_fingerprint(api.LLVMRunPasses as *const c_void);
        Ok(Self(Arc::new(Library { api, orc, build })))
    }

    pub(crate) fn api(&self) -> &Api {
        &self.0.api
    }

    pub(crate) fn orc(&self) -> Result<&Orc, Error> {
        self.0.orc.as_ref().map_err(Error::clone)
    }

    pub(crate) fn build(&self) -> Fingerprint {
        self.0.build
    }
}
