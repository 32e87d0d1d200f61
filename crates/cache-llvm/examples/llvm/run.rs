//! From a file to the exit of its `main`.

#![expect(unsafe_code, reason = "it runs the module's code")]

use std::convert::Infallible;
use std::ffi::{CString, c_char, c_int};
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStringExt;
use std::sync::OnceLock;
use std::{env, mem, process, ptr};

use jitkit_cache_llvm::{Compiler, Llvm, Machine, Origin};

use crate::host::{self, Jit, Result};

type Main = extern "C-unwind" fn(c_int, *const *const c_char, *const *const c_char) -> c_int;

unsafe extern "C" {
    static mut environ: *const *const c_char;
    fn at_quick_exit(handler: extern "C" fn()) -> c_int;
}

/// The process that prints it, which a forked child is not, and the line.
static TALLY: OnceLock<(u32, &str)> = OnceLock::new();

pub(crate) fn run() -> Result<Infallible> {
    let file = env::args_os().nth(1).ok_or("usage: llvm FILE.bc [ARGUMENT...]")?;
    host::load()?;
    let llvm = Llvm::in_process()?;
    let module = host::read_module(file.as_ref())?;

    let compiler =
        Compiler::new(&jitkit_cache::open()?, &llvm, Machine::host(&llvm), "default<O2>");
    // SAFETY: The module is of this LLVM, and there is no other thread.
    let object = unsafe { compiler.compile("main", module)? };
    // The module may end in `_exit` or `exec`, and no warning may come after the tally.
    jitkit_cache::finish();

    // After `pthread_exit` has unwound this frame, other threads still need the code and arguments.
    let jit = ManuallyDrop::new(Jit::new()?);
    // SAFETY: The JIT is never dropped.
    let added = unsafe { object.add_to(jit.0)? };
    // SAFETY: C's `main` may be called with these three arguments.
    let main = unsafe { mem::transmute::<usize, Main>(jit.lookup(c"main")?) };
    let arguments = env::args_os().skip(1).map(|argument| CString::new(argument.into_vec()));
    let arguments = arguments.collect::<std::result::Result<Vec<_>, _>>()?;
    let argc = arguments.len() as c_int;
    let argv =
        arguments.into_iter().map(|argument| argument.into_raw().cast_const()).chain([ptr::null()]);
    let argv = Vec::from_iter(argv).leak().as_mut_ptr();

    let tally = match object.origin() {
        Origin::Loaded => "0 compiled, 1 loaded, 0 uncachable\n",
        Origin::Uncachable(_) => "0 compiled, 0 loaded, 1 uncachable\n",
        _ => "1 compiled, 0 loaded, 0 uncachable\n",
    };
    TALLY.get_or_init(|| (process::id(), tally));
    // SAFETY: The user asked for this code to run. The tally is registered before the module's
    // destructors, and so comes after them, even if the module calls `exit` itself.
    unsafe {
        libc::atexit(flush_and_print_tally);
        at_quick_exit(print_tally);
        *libc::__errno_location() = 0;
        let _running = ManuallyDrop::new(added.start_with(argc, argv, environ)?);
        libc::exit(main(argc, argv, environ))
    }
}

extern "C" fn flush_and_print_tally() {
    // SAFETY: Null means every stream.
    unsafe { libc::fflush(ptr::null_mut()) };
    print_tally();
}

extern "C" fn print_tally() {
    if let Some((_, tally)) = TALLY.get().filter(|(owner, _)| *owner == process::id()) {
        _ = io::stderr().write_all(tally.as_bytes());
    }
}
