//! From a file to the exit of its `main`.

#![expect(unsafe_code, reason = "it runs the module's code")]

use std::convert::Infallible;
use std::ffi::{CString, c_char, c_int};
use std::os::unix::ffi::OsStringExt;
use std::sync::OnceLock;
use std::{env, mem, process, ptr};

use jitkit_cache_llvm::{Compiler, Llvm, Machine, Origin};

use crate::host::{self, Jit, Result};

type Main = extern "C" fn(c_int, *const *const c_char, *const *const c_char) -> c_int;

unsafe extern "C" {
    static environ: *const *const c_char;
}

static TALLY: OnceLock<&str> = OnceLock::new();

pub(crate) fn run() -> Result<Infallible> {
    let file = env::args_os().nth(1).ok_or("usage: llvm FILE.bc [ARGUMENT...]")?;
    host::load()?;
    let llvm = Llvm::in_process()?;
    let module = host::read_module(file.as_ref())?;

    let compiler =
        Compiler::new(&jitkit_cache::open()?, &llvm, Machine::host(&llvm), "default<O2>");
    // SAFETY: The module is of this LLVM, and there is no other thread.
    let object = unsafe { compiler.compile("main", module)? };

    let jit = Jit::new()?;
    // SAFETY: The JIT outlives its code, since `exit` drops nothing.
    let added = unsafe { object.add_to(jit.0)? };
    // SAFETY: C's `main` may be called with these three arguments.
    let main = unsafe { mem::transmute::<usize, Main>(jit.lookup(c"main")?) };
    let arguments = env::args_os().skip(1).map(|it| CString::new(it.into_vec()));
    let arguments = arguments.collect::<std::result::Result<Vec<_>, _>>()?;
    let argv = Vec::from_iter(arguments.iter().map(|it| it.as_ptr()).chain([ptr::null()]));

    TALLY.get_or_init(|| match object.origin() {
        Origin::Loaded => "0 compiled, 1 loaded, 0 uncachable",
        Origin::Uncachable(_) => "0 compiled, 0 loaded, 1 uncachable",
        _ => "1 compiled, 0 loaded, 0 uncachable",
    });
    // SAFETY: The user asked for this code to run. The tally is registered before the module's
    // destructors, and so comes after them, even if the module calls `exit` itself.
    unsafe {
        libc::atexit(print_tally);
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        let _running = added.start()?;
        process::exit(main(arguments.len() as c_int, argv.as_ptr(), environ))
    }
}

extern "C" fn print_tally() {
    // SAFETY: Null means every stream.
    unsafe { libc::fflush(ptr::null_mut()) };
    TALLY.get().inspect(|tally| eprintln!("{tally}"));
}
