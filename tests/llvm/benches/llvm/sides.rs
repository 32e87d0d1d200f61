//! The four ways to running code, measured in turns.

#![expect(unsafe_code, reason = "it passes LLVM's handles")]

use std::ffi::{CString, c_char, c_int};
use std::{array, env, fs, ptr};

use jitkit_cache::{Settings, Store};
use jitkit_cache_llvm::{Compiler, Found, Llvm, Machine, Object, Origin};
use jitkit_test_llvm::{RealProgram, Toolchain, USUAL};

use crate::host::{self, Jit, Ref};

const COMPILES: usize = 3;
const HITS_AFTER_EACH: usize = 15;

pub(crate) fn measure() {
    let toolchain = Toolchain::find(USUAL).expect("LLVM");
    // SAFETY: There is no other thread.
    unsafe { env::set_var("LIBLLVM", toolchain.library()) };
    host::load().unwrap();
    let llvm = Llvm::in_process().unwrap();
    for program in [RealProgram::Lua, RealProgram::Sqlite] {
        compare(&llvm, &toolchain, program);
    }
}

fn compare(llvm: &Llvm, toolchain: &Toolchain, program: RealProgram) {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let module = host::read_module(&program.bitcode(toolchain, folder.path())).unwrap();
    let compiler = |store: &Store| Compiler::new(store, llvm, Machine::host(llvm), "default<O2>");
    let cached = compiler(&Settings::new().dir(folder.path()).open().unwrap());
    let uncached = compiler(&Store::builder().enabled(false).build());
    // SAFETY: The module is ours.
    let compile = |compiler: &Compiler| unsafe { compiler.compile("main", module).unwrap() };
    let by_key = || match cached.lookup("main", "key") {
        Found::Object(object) => object,
        // SAFETY: The module is ours.
        Found::Pending(pending) => unsafe { pending.compile(module).unwrap() },
    };
    let file = folder.path().join("object.o");
    fs::write(&file, compile(&cached).bytes()).unwrap();
    by_key();

    let file = CString::new(file.to_str().unwrap()).unwrap();
    let start = |object: Object, jit: &Jit, is_hit| {
        assert_eq!(*object.origin() == Origin::Loaded, is_hit);
        // SAFETY: The object is stopped at once, and has no destructors.
        drop(unsafe { object.add_to(jit.0).unwrap().start().unwrap() });
    };
    let hits: [&dyn Fn(&Jit); 3] =
        [&|jit| read_and_add(&file, jit), &|jit| start(by_key(), jit, true), &|jit| {
            start(compile(&cached), jit, true)
        }];
    let (mut compiles, mut rounds) = (Vec::new(), Vec::new());
    for _ in 0..COMPILES {
        compiles.push(time(&|jit| start(compile(&uncached), jit, false)));
        // A side pays for the memory that the one before it has freed, so the order turns.
        rounds.extend((0..HITS_AFTER_EACH).map(|round| {
            let mut times = [0.0; 3];
            let order: [usize; 3] = array::from_fn(|turn| (round + turn * (1 + round % 2)) % 3);
            order.into_iter().for_each(|side| times[side] = time(hits[side]));
            times
        }));
    }
    let report =
        |side, seconds: f64| println!("llvm/{}/{side} = {:.4}", program.name(), seconds * 1e3);
    report("compile", median(compiles));
    for (index, side) in ["floor", "own-key", "hit"].into_iter().enumerate() {
        report(side, median(rounds.iter().map(|times| times[index]).collect()));
    }
}

fn time(add: &dyn Fn(&Jit)) -> f64 {
    let jit = Jit::new().unwrap();
    let started = cpu_seconds();
    add(&jit);
    jit.lookup(c"main").unwrap();
    cpu_seconds() - started
}

/// A compile takes so long that on a shared machine the clock would count others' work too.
fn cpu_seconds() -> f64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: The clock exists, and `now` can be written.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &raw mut now) };
    now.tv_sec as f64 + now.tv_nsec as f64 / 1e9
}

fn read_and_add(file: &CString, jit: &Jit) {
    let (mut object, mut message) = (ptr::null_mut(), ptr::null_mut());
    // SAFETY: The types are those of LLVM's headers, and the JIT takes over the buffer.
    unsafe {
        let failed = llvm!(LLVMCreateMemoryBufferWithContentsOfFile(file.as_ptr() => *const c_char,
            &raw mut object => *mut Ref, &raw mut message => *mut *mut c_char) -> c_int);
        assert_eq!(failed, 0);
        let library = llvm!(LLVMOrcLLJITGetMainJITDylib(jit.0 => Ref) -> Ref);
        let error =
            llvm!(LLVMOrcLLJITAddObjectFile(jit.0 => Ref, library => Ref, object => Ref) -> Ref);
        assert!(error.is_null());
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
