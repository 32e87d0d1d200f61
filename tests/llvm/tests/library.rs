//! The adapter's own interface, in this process, on one LLVM.

#![cfg(target_os = "linux")]
#![expect(unsafe_code, reason = "it passes LLVM's handles, and calls compiled code")]

#[path = "../../../crates/cache-llvm/examples/llvm/host.rs"]
#[expect(dead_code, reason = "a test chooses its library")]
mod host;

use std::ffi::{CStr, CString};
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, mem, ptr, thread};

use jitkit_cache::{MemoryBackend, Store};
use jitkit_cache_llvm::{
    CodeModel, Compiler, Error, Found, Level, Llvm, Machine, Object, Origin, Relocation,
};
use jitkit_test_llvm::{Toolchain, USUAL};

use self::host::{Jit, Ref};

const FIVE: &str = "define i32 @five() { ret i32 5 }";

struct Setup {
    llvm: Llvm,
    store: Store,
}

impl Setup {
    fn new() -> Option<Self> {
        let library = Toolchain::find(USUAL)?.library();
        let path = CString::new(library.to_str().unwrap()).unwrap();
        // SAFETY: It is LLVM, and the only one in this process.
        let llvm = unsafe {
            libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_GLOBAL);
            Llvm::open(library).unwrap()
        };
        Some(Self { llvm, store: Store::new(MemoryBackend::new()) })
    }

    fn compiler(&self, pipeline: &str) -> Compiler {
        Compiler::new(&self.store, &self.llvm, Machine::host(&self.llvm), pipeline)
    }
}

fn module(source: &str) -> Ref {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, source).unwrap();
    host::read_module(file.path()).unwrap()
}

fn compile(compiler: &Compiler, source: &str) -> Result<Object, Error> {
    // SAFETY: The module is new.
    unsafe { compiler.compile("test", module(source)) }
}

fn function(jit: &Jit, name: &CStr) -> extern "C" fn() -> i32 {
    // SAFETY: The tests call only functions of this type.
    unsafe { mem::transmute::<usize, extern "C" fn() -> i32>(jit.lookup(name).unwrap()) }
}

#[test]
fn each_part_of_the_machine_the_pipeline_and_an_added_input_is_in_the_key() {
    let Some(setup) = Setup::new() else { return };
    let host = Machine::host(&setup.llvm);
    let with = |change: fn(&mut Machine)| {
        let mut machine = host.clone();
        change(&mut machine);
        Compiler::new(&setup.store, &setup.llvm, machine, "default<O2>")
    };
    let compilers = [
        with(|_| ()),
        with(|it| it.triple = it.triple.replace("gnu", "musl")),
        with(|it| it.cpu.clear()),
        with(|it| it.features.clear()),
        with(|it| it.level = Level::None),
        with(|it| it.relocation = Relocation::Pic),
        with(|it| it.code_model = CodeModel::Small),
        setup.compiler("default<O1>"),
        setup.compiler(""),
        setup.compiler("default<O2>").with_input("options", "-unroll-count=2"),
    ];
    for is_warm in [false, true] {
        for (index, compiler) in compilers.iter().enumerate() {
            let is_loaded = *compile(compiler, FIVE).unwrap().origin() == Origin::Loaded;
            assert_eq!(is_loaded, is_warm, "compiler {index}");
        }
    }
}

#[test]
fn a_compile_leaves_the_module_as_it_was() {
    let Some(setup) = Setup::new() else { return };
    let module = module("define i32 @f() { %x = add i32 2, 3  ret i32 %x }");
    // SAFETY: This is the function's type, and the module is ours.
    let print = || unsafe {
        let print = libc::dlsym(libc::RTLD_DEFAULT, c"LLVMPrintModuleToString".as_ptr());
        CStr::from_ptr(mem::transmute::<Ref, extern "C" fn(Ref) -> *const _>(print)(module))
    };
    let before = print();
    // SAFETY: The module is ours.
    unsafe { setup.compiler("default<O2>").compile("test", module).unwrap() };
    assert_eq!(print(), before);
}

#[test]
fn a_hit_by_the_hosts_key_needs_no_module() {
    let Some(setup) = Setup::new() else { return };
    let compiler = setup.compiler("default<O2>");
    let Found::Pending(pending) = compiler.lookup("test", "v1") else { panic!("a hit") };
    // SAFETY: The module is new.
    let compiled = unsafe { pending.compile(module(FIVE)).unwrap() };
    let Found::Object(loaded) = compiler.lookup("test", "v1") else { panic!("a miss") };
    assert_eq!(loaded.bytes(), compiled.bytes());
    assert!(matches!(compiler.lookup("test", "v2"), Found::Pending(_)));

    let jit = Jit::new().unwrap();
    // SAFETY: The JIT is dropped last.
    let _running = unsafe { loaded.add_to(jit.0).unwrap().start().unwrap() };
    assert_eq!(function(&jit, c"five")(), 5);
}

#[test]
fn stopping_an_object_runs_its_own_destructors_only() {
    static STOPPED: AtomicI32 = AtomicI32::new(0);
    let Some(setup) = Setup::new() else { return };
    let (compiler, jit) = (setup.compiler("default<O2>"), Jit::new().unwrap());
    let [one, ten] = [1, 10].map(|amount| {
        let source = format!(
            "@llvm.global_ctors = appending global [1 x {{i32, ptr, ptr}}]
                 [{{i32, ptr, ptr}} {{i32 0, ptr @up, ptr null}}]
             declare i32 @atexit(ptr)
             define internal void @up() {{ call i32 @atexit(ptr @down)  ret void }}
             define internal void @down() {{
                 atomicrmw add ptr inttoptr (i64 {} to ptr), i32 {amount} seq_cst  ret void }}",
            STOPPED.as_ptr().expose_provenance()
        );
        // SAFETY: The JIT is dropped last, and the code touches only the counter.
        unsafe { compile(&compiler, &source).unwrap().add_to(jit.0).unwrap().start().unwrap() }
    });
    assert_eq!(STOPPED.load(Ordering::SeqCst), 0);
    drop(one);
    assert_eq!(STOPPED.load(Ordering::SeqCst), 1);
    drop(ten);
    assert_eq!(STOPPED.load(Ordering::SeqCst), 11);
}

#[test]
fn two_objects_share_a_thread_local_variable_through_nested_constants() {
    let Some(setup) = Setup::new() else { return };
    let owner = "@cells = thread_local global [2 x i32] [i32 1, i32 20]";
    let user = "
        @cells = external thread_local global [2 x i32]
        define i32 @next() {
            %pair = freeze {i64, <2 x ptr>} {i64 add (i64 ptrtoint (ptr @cells to i64), i64 4),
                <2 x ptr> <ptr null, ptr getelementptr ([2 x i32], ptr @cells, i64 0, i64 1)>}
            %number = extractvalue {i64, <2 x ptr>} %pair, 0
            %vector = extractvalue {i64, <2 x ptr>} %pair, 1
            %from = inttoptr i64 %number to ptr
            %to = extractelement <2 x ptr> %vector, i32 1
            %old = load i32, ptr %from
            %new = add i32 %old, 1
            store i32 %new, ptr %to
            ret i32 %new
        }";
    let (compiler, jit) = (setup.compiler(""), Jit::new().unwrap());
    // SAFETY: The JIT is dropped last.
    let _running = unsafe {
        let added = [user, owner].map(|it| compile(&compiler, it).unwrap().add_to(jit.0).unwrap());
        added.map(|it| it.start().unwrap())
    };
    let next = function(&jit, c"next");
    assert_eq!([next(), thread::spawn(move || next()).join().unwrap(), next()], [21, 21, 22]);
}

#[test]
fn each_error_names_its_cause_and_releases_the_lock() {
    let Some(setup) = Setup::new() else { return };
    let message = |compiler: &Compiler, source| compile(compiler, source).unwrap_err().to_string();
    let broken = setup.compiler("no-such-pass");
    assert!(message(&broken, FIVE).contains("unknown pass name 'no-such-pass'"));
    // A thread that holds no lock would wait for one that was kept.
    let (send, receive) = mpsc::channel();
    thread::spawn(move || send.send(compile(&broken, FIVE).is_err()));
    assert_eq!(receive.recv_timeout(Duration::from_secs(60)), Ok(true));

    let machine = Machine { triple: "abacus".into(), ..Machine::host(&setup.llvm) };
    let foreign = Compiler::new(&setup.store, &setup.llvm, machine, "");
    assert!(message(&foreign, FIVE).starts_with("cannot compile for abacus: "));

    let compiler = setup.compiler("");
    let alias = "@a = thread_local global i8 0  @b = thread_local alias i8, ptr @a";
    assert!(message(&compiler, alias).ends_with("the alias b"));
    let needy = compile(&compiler, "declare void @absent()  @p = global ptr @absent").unwrap();
    let jit = Jit::new().unwrap();
    // SAFETY: Null is checked for, and the JIT is dropped last.
    unsafe {
        assert!(matches!(compiler.compile("test", ptr::null_mut()), Err(Error::Module(_))));
        assert!(matches!(needy.add_to(jit.0).unwrap().start(), Err(Error::Link(_))));
    }
}

#[test]
fn a_library_that_is_not_llvm_is_an_error() {
    // SAFETY: One is missing, and the other is loaded already.
    let [missing, other] = ["libLLVM-0.so", "libc.so.6"].map(|it| unsafe { Llvm::open(it) });
    assert!(missing.unwrap_err().to_string().starts_with("cannot load LLVM: libLLVM-0.so"));
    assert_eq!(other.unwrap_err(), Error::MissingFunction("LLVMContextCreate"));
}
