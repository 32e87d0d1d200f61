//! The hook of `dlsym`, which is how we learn of libraries that are loaded later.
//!
//! Whoever loads a library looks a symbol up in it next. A hook of `dlopen` could not run *after* the
//! load without changing it: the loader searches the paths of whichever library called it. `dlsym`
//! looks at its caller too, so this hook ends by jumping to it.

use std::arch::naked_asm;
use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::hook::{Find, Hook};
use super::{is_on, slots};
use crate::memprof::bytes::errno::keeping_errno;
use crate::memprof::bytes::thread::Thread;

static REAL: AtomicUsize = AtomicUsize::new(0);

pub(super) fn hooks(find: Find) -> Vec<(&'static CStr, Hook)> {
    let hook = find(c"dlsym").map(|real| {
        REAL.store(real, Relaxed);
        (c"dlsym", Hook { real, ours: (dlsym as *const ()).expose_provenance() })
    });
    hook.into_iter().collect()
}

/// What `answer` returns to the assembly below, in two registers.
#[repr(C)]
struct Answer {
    /// The address for `dlsym` to return, or 0 to jump to the real `dlsym`.
    found: usize,
    real: usize,
}

#[unsafe(naked)]
unsafe extern "C" fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        "endbr64",
        "push rdi", "push rsi", "push rsi",
        "call {answer}",
        "pop rsi", "pop rsi", "pop rdi",
        "test rax, rax", "jnz 2f",
        "jmp rdx",
        "2: ret",
        answer = sym answer,
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        "stp x29, x30, [sp, #-32]!", "stp x0, x1, [sp, #16]",
        "bl {answer}",
        "mov x16, x1", "mov x17, x0",
        "ldp x0, x1, [sp, #16]", "ldp x29, x30, [sp], #32",
        "cbnz x17, 2f",
        "br x16",
        "2: mov x0, x17", "ret",
        answer = sym answer,
    );
}

/// Whoever asks for a function that we hook, as `ctypes` may, gets the hook.
unsafe extern "C" fn answer(library: *mut c_void, name: *const c_char) -> Answer {
    let hook = || {
        slots::refresh();
        // SAFETY: The caller passes what `dlsym` takes.
        unsafe {
            let (_, hook) =
                slots::by_name().iter().find(|(known, _)| *known == CStr::from_ptr(name))?;
            // With `RTLD_NEXT`, an interposed allocator asks for the one below it, and will call
            // that from inside our hook.
            let is_the_hooked_one =
                library != libc::RTLD_NEXT && libc::dlsym(library, name).addr() == hook.real;
            is_the_hooked_one.then_some(hook.ours)
        }
    };
    let found = Thread::with(|thread| {
        (is_on() && !thread.is_hidden()).then(|| thread.hidden(|| keeping_errno(hook)))?
    });
    Answer { found: found.unwrap_or(0), real: REAL.load(Relaxed) }
}
