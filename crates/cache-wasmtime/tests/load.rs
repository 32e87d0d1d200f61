//! Loaded modules and components run, and run the right code.

use std::fs;
use std::path::{Path, PathBuf};

use jitkit_cache::{MemoryBackend, Miss, Settings};
use jitkit_cache_wasmtime::{Origin, Store, load_module};
use wasmtime::{Config, Engine, Instance, Module, OptLevel};

/// A module whose `answer` adds `n` to a byte of its data segment, which is 42. The memory is large
/// enough for the entry to be checked through a mapping.
fn wat(n: i32) -> Vec<u8> {
    let padding = "x".repeat(200_000);
    let wat = format!(
        r#"(module (memory 4) (data (i32.const 0) "*{padding}")
             (func (export "answer") (result i32) (i32.add (i32.load8_u (i32.const 0)) (i32.const {n}))))"#
    );
    wat.into_bytes()
}

fn answer(module: &Module) -> i32 {
    let mut store = wasmtime::Store::new(module.engine(), ());
    let instance = Instance::new(&mut store, module, &[]).unwrap();
    instance.get_typed_func(&mut store, "answer").unwrap().call(&mut store, ()).unwrap()
}

fn run(store: &Store, engine: &Engine, n: i32) -> Origin {
    let overload = load_module(store, engine, "m", &wat(n)).unwrap();
    assert_eq!(answer(&overload.artifact), 42 + n);
    overload.origin
}

fn changed(origin: Origin) -> Vec<String> {
    match origin {
        Origin::Compiled(Miss::InputsChanged(all)) => all.into_iter().map(|it| it.name).collect(),
        other => panic!("expected changed inputs, got {other:?}"),
    }
}

fn only_entry(root: &Path) -> PathBuf {
    let listing = |path: PathBuf| fs::read_dir(path).into_iter().flatten().flatten();
    let files = listing(root.join("jitkit-cache")).flat_map(|unit| listing(unit.path()));
    let [entry] = files.map(|file| file.path()).collect::<Vec<_>>().try_into().unwrap();
    entry
}

#[test]
fn other_bytes_or_another_configuration_miss_and_going_back_hits() {
    let (store, engine) = (Store::new(MemoryBackend::new()), Engine::default());
    assert_eq!(run(&store, &engine, 1), Origin::Compiled(Miss::FirstTime));
    assert_eq!(changed(run(&store, &engine, 2)), ["code"]);
    let unoptimized = Engine::new(Config::new().cranelift_opt_level(OptLevel::None)).unwrap();
    assert_eq!(changed(run(&store, &unoptimized, 1)), ["engine_configuration"]);
    assert_eq!(run(&store, &Engine::default(), 1), Origin::Loaded);
}

#[test]
fn a_flipped_bit_is_never_run() {
    let root = tempfile::tempdir().unwrap();
    let (store, engine) = (Settings::new().dir(root.path()).open().unwrap(), Engine::default());
    run(&store, &engine, 1);
    let entry = only_entry(root.path());
    let mut bytes = fs::read(&entry).unwrap();
    let datum = bytes.windows(4).position(|window| window == b"*xxx").unwrap();
    bytes[datum] ^= 1;
    fs::write(&entry, bytes).unwrap();

    assert!(matches!(run(&store, &engine, 1), Origin::Compiled(Miss::Damaged(_))));
    assert_eq!(run(&store, &engine, 1), Origin::Loaded);
}

#[cfg(target_os = "linux")]
#[test]
fn a_loaded_module_is_mapped_from_its_entry_and_outlives_it() {
    let root = tempfile::tempdir().unwrap();
    let (store, engine) = (Settings::new().dir(root.path()).open().unwrap(), Engine::default());
    run(&store, &engine, 1);
    let entry = only_entry(root.path());
    let module = load_module(&store, &engine, "m", &wat(1)).unwrap().artifact;

    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let name = entry.file_name().unwrap().to_str().unwrap();
    assert!(maps.lines().any(|line| line.contains("r-xp") && line.ends_with(name)), "{maps}");
    root.close().unwrap();
    assert_eq!(answer(&module), 43);
}

#[test]
fn invalid_input_gives_wasmtimes_own_error() {
    let (store, engine) = (Store::new(MemoryBackend::new()), Engine::default());
    let truncated = b"\0asm\x01\0\0\0\x01\x05";
    let ours = load_module(&store, &engine, "m", truncated).unwrap_err();
    assert_eq!(format!("{ours:#}"), format!("{:#}", Module::new(&engine, truncated).unwrap_err()));
}

#[cfg(feature = "component-model")]
#[test]
fn a_component_loads_and_runs() {
    use wasmtime::component::Linker;

    let wat = br#"(component
        (core module $m (func (export "f") (result i32) (i32.const 7)))
        (core instance $i (instantiate $m))
        (func (export "seven") (result u32) (canon lift (core func $i "f"))))"#;
    let root = tempfile::tempdir().unwrap();
    let (store, engine) = (Settings::new().dir(root.path()).open().unwrap(), Engine::default());
    for expected in [Origin::Compiled(Miss::FirstTime), Origin::Loaded] {
        let overload = jitkit_cache_wasmtime::load_component(&store, &engine, "c", wat).unwrap();
        assert_eq!(overload.origin, expected);
        let mut store = wasmtime::Store::new(&engine, ());
        let instance = Linker::new(&engine).instantiate(&mut store, &overload.artifact).unwrap();
        let seven = instance.get_typed_func::<(), (u32,)>(&mut store, "seven").unwrap();
        assert_eq!(seven.call(&mut store, ()).unwrap(), (7,));
    }
    assert!(load_module(&store, &engine, "c", wat).is_err());
}

#[cfg(target_os = "linux")]
#[test]
fn a_warm_cache_does_not_use_up_file_descriptors() {
    const NAME: &str = "a_warm_cache_does_not_use_up_file_descriptors";
    if std::env::var_os(NAME).is_none() {
        let script = format!("ulimit -n 64; {NAME}=limited exec \"$0\" {NAME}");
        let mut shell = std::process::Command::new("sh");
        let child = shell.args(["-c", &script]).arg(std::env::current_exe().unwrap()).output();
        return assert!(child.as_ref().unwrap().status.success(), "{child:?}");
    }
    let root = tempfile::tempdir().unwrap();
    let (store, engine) = (Settings::new().dir(root.path()).open().unwrap(), Engine::default());
    let live: Vec<_> =
        (0..80).map(|_| load_module(&store, &engine, "m", &wat(1)).unwrap()).collect();
    assert!(live[1..].iter().all(|module| module.origin == Origin::Loaded));
    assert!(fs::read_dir("/proc/self/fd").unwrap().count() <= 20);
}
