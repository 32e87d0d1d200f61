//! Getting a module's object file, and running it under LLJIT.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr;

use jitkit_cache_llvm::{Added, Found, Object, Origin, PendingModule, Running};

use crate::boundary::{Result, bytes, c_text, exclusive, free, guard, lend, make, shared, text};
use crate::{Error, LlvmCompiler};

/// A module's object file, or the right to compile it.
#[derive(Debug, Default)]
pub struct LlvmObject {
    pending: Option<PendingModule>,
    object: Option<Object>,
    reason: Option<CString>,
    added: Option<Added>,
    running: Option<Running>,
}

/// Where an object came from.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LlvmOrigin {
    /// From the cache.
    Loaded,
    /// From the compiler.
    Compiled,
    /// From the compiler, as it will every time.
    Uncachable,
    /// From nowhere yet: it waits for `jitkit_llvm_object_compile`.
    Pending,
}

impl From<Object> for LlvmObject {
    fn from(object: Object) -> Self {
        let reason = match object.origin() {
            Origin::Compiled(miss) => Some(c_text(&miss.to_string())),
            Origin::Uncachable(reason) => Some(c_text(reason)),
            _ => None,
        };
        Self { object: Some(object), reason, ..Self::default() }
    }
}

impl LlvmObject {
    fn ready(&self) -> Result<&Object> {
        self.object.as_ref().ok_or_else(|| "the object has not been compiled".into())
    }
}

/// Gives the object file of `module`, an `LLVMModuleRef`: loaded, or else optimized, compiled and
/// saved. The module is left as it is, and stays the caller's. `name` labels it in logs.
#[unsafe(no_mangle)]
#[must_use]
pub unsafe extern "C" fn jitkit_llvm_compile(
    compiler: *const LlvmCompiler,
    name: *const c_char,
    module: *mut c_void,
    out: *mut *mut LlvmObject,
) -> *mut Error {
    // SAFETY: The caller passes null or valid pointers.
    unsafe {
        make("jitkit_llvm_compile", out, || {
            Ok(shared("compiler", compiler)?.0.compile(text("name", name)?, module)?.into())
        })
    }
}

/// Looks for an object by the host's own key, which must cover all that shapes the module. After a
/// miss the object is pending, and holds the lock until it is compiled or freed.
#[unsafe(no_mangle)]
#[must_use]
pub unsafe extern "C" fn jitkit_llvm_lookup(
    compiler: *const LlvmCompiler,
    name: *const c_char,
    key: *const c_void,
    key_size: usize,
    out: *mut *mut LlvmObject,
) -> *mut Error {
    // SAFETY: The caller passes null or valid pointers.
    unsafe {
        make("jitkit_llvm_lookup", out, || {
            let (name, key) = (text("name", name)?, bytes("key", key, key_size)?);
            Ok(match shared("compiler", compiler)?.0.lookup(name, key) {
                Found::Object(object) => object.into(),
                Found::Pending(pending) => {
                    LlvmObject { pending: Some(pending), ..LlvmObject::default() }
                }
            })
        })
    }
}

/// Compiles `module`, an `LLVMModuleRef`, into a pending object, and saves it. It can be tried once.
#[unsafe(no_mangle)]
#[must_use]
pub unsafe extern "C" fn jitkit_llvm_object_compile(
    object: *mut LlvmObject,
    module: *mut c_void,
) -> *mut Error {
    // SAFETY: The caller passes null or valid pointers.
    guard("jitkit_llvm_object_compile", || unsafe {
        let object = exclusive("object", object)?;
        *object = object.pending.take().ok_or("no compile is pending")?.compile(module)?.into();
        Ok(())
    })
}

/// Where the object came from.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jitkit_llvm_object_origin(object: *const LlvmObject) -> LlvmOrigin {
    // SAFETY: The caller passes a null or valid pointer.
    match unsafe { ready(object) }.map(Object::origin) {
        None => LlvmOrigin::Pending,
        Some(Origin::Loaded) => LlvmOrigin::Loaded,
        Some(Origin::Uncachable(_)) => LlvmOrigin::Uncachable,
        Some(_) => LlvmOrigin::Compiled,
    }
}

/// Why the object was compiled, or is uncachable; or NULL. The text lives as long as the object.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jitkit_llvm_object_reason(object: *const LlvmObject) -> *const c_char {
    // SAFETY: The caller passes a null or valid pointer.
    let reason = unsafe { object.as_ref() }.and_then(|object| object.reason.as_deref());
    reason.map_or(ptr::null(), CStr::as_ptr)
}

/// The object file, for a host that links it itself; or NULL. It lives as long as the object.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jitkit_llvm_object_data(
    object: *const LlvmObject,
    size: *mut usize,
) -> *const c_void {
    // SAFETY: The caller passes null or valid pointers.
    unsafe { lend(ready(object).map(Object::bytes), size) }
}

/// The name of the `void (void)` that such a host calls first, for the static constructors.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jitkit_llvm_object_start_symbol(
    object: *const LlvmObject,
) -> *const c_char {
    // SAFETY: The caller passes a null or valid pointer.
    unsafe { ready(object) }.map_or(ptr::null(), |object| object.start_symbol().as_ptr())
}

/// The name of the `void (void)` that such a host calls before it frees the code, for the destructors.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jitkit_llvm_object_stop_symbol(
    object: *const LlvmObject,
) -> *const c_char {
    // SAFETY: The caller passes a null or valid pointer.
    unsafe { ready(object) }.map_or(ptr::null(), |object| object.stop_symbol().as_ptr())
}

/// Adds the object to the main library of `jit`, an `LLVMOrcLLJITRef` that must outlive it.
#[unsafe(no_mangle)]
#[must_use]
pub unsafe extern "C" fn jitkit_llvm_object_add(
    object: *mut LlvmObject,
    jit: *mut c_void,
) -> *mut Error {
    // SAFETY: Each pointer is null or valid, and the caller keeps the JIT alive.
    guard("jitkit_llvm_object_add", || unsafe {
        let object = exclusive("object", object)?;
        if object.added.is_some() || object.running.is_some() {
            return Err("the object is in a JIT already".into());
        }
        object.added = Some(object.ready()?.add_to(jit)?);
        Ok(())
    })
}

/// Links an object that has been added, and runs its static constructors, which must not throw.
#[unsafe(no_mangle)]
#[must_use]
pub unsafe extern "C" fn jitkit_llvm_object_start(object: *mut LlvmObject) -> *mut Error {
    // SAFETY: The pointer is null or valid, and the caller asks for its code to run.
    guard("jitkit_llvm_object_start", || unsafe {
        let object = exclusive("object", object)?;
        let added = object.added.take().ok_or("the object is in no JIT, or has been started")?;
        object.running = Some(added.start()?);
        Ok(())
    })
}

/// Frees an object. If it was started, this runs its static destructors, so its JIT must be alive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jitkit_llvm_object_free(object: *mut LlvmObject) {
    // SAFETY: The caller passes a null or valid pointer.
    unsafe { free(object) }
}

unsafe fn ready<'a>(object: *const LlvmObject) -> Option<&'a Object> {
    // SAFETY: The caller passes a null or valid pointer.
    unsafe { object.as_ref()? }.object.as_ref()
}
