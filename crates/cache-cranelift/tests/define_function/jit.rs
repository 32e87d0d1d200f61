//! Code compiled by one process runs in another, where everything has another id and address.

use std::env;
use std::process::Command;

use cranelift_codegen::Context;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{DataDescription, FuncOrDataId, Linkage, Module, default_libcall_names};
use jitkit_cache_cranelift::{CraneliftCache, Origin};

use crate::fixture::{ANSWER, bind, call, declare, host, parse};

/// Set in the child processes: how many unrelated declarations come first.
const PADDING: &str = "JITKIT_TEST_PADDING";

const MAIN: &str = "function %main() -> i64 {
        ss0 = explicit_slot 8
        gv0 = symbol colocated %named_data
        gv1 = symbol colocated %anonymous_data
        fn0 = colocated %f() -> i64
        fn1 = colocated %anonymous_function() -> i64
        fn2 = %triple(i64) -> i64
        fn3 = %Memcpy(i64, i64, i64) -> i64
    block0:
        v0 = call fn0()
        v1 = call fn1()
        v2 = isub v0, v1
        v3 = call fn2(v2)

        v4 = symbol_value.i64 gv0
        v5 = load.i64 v4
        v6 = iadd v3, v5

        v7 = symbol_value.i64 gv1
        v8 = stack_addr.i64 ss0
        v9 = iconst.i64 8
        v10 = call fn3(v8, v7, v9)
        v11 = load.i64 v8
        v12 = imul v6, v11
        return v12
    }";

extern "C" fn triple(x: i64) -> i64 {
    3 * x
}

#[test]
fn every_kind_of_reference_reloads_in_another_process() {
    if let Ok(padding) = env::var(PADDING) {
        return child(padding.parse().unwrap());
    }
    let folder = tempfile::tempdir().unwrap();
    for (padding, expected) in [("0", "loaded 0 of 3, got 1240"), ("5", "loaded 3 of 3, got 1935")]
    {
        let mut child = Command::new(env::current_exe().unwrap());
        child.args(["--nocapture", "every_kind_of_reference_reloads_in_another_process"]);
        for (name, _) in
            env::vars_os().filter(|(it, _)| it.to_string_lossy().starts_with("JITKIT_"))
        {
            child.env_remove(name);
        }
        let output = child.env("JITKIT_CACHE_DIR", folder.path()).env(PADDING, padding).output();
        let output = output.unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains(expected), "{output:?}");
    }
}

/// Prints `((42 - 2) * 3 + 4 + padding) * (10 + padding)`. The data is no part of any key.
fn child(padding: i64) {
    let cache = CraneliftCache::new(jitkit_cache::open().unwrap(), "test");
    let mut builder = JITBuilder::with_isa(host(&[]), default_libcall_names());
    builder.symbol("triple", triple as *const u8);
    let mut module = JITModule::new(builder);
    let signature = parse(&module, ANSWER).signature.clone();

    for number in 0..padding {
        module.declare_function(&format!("f{number}"), Linkage::Import, &signature).unwrap();
        module.declare_data(&format!("d{number}"), Linkage::Import, false, false).unwrap();
    }

    let named_data = module.declare_data("named_data", Linkage::Local, false, false).unwrap();
    let anonymous_data = module.declare_anonymous_data(false, false).unwrap();
    for (id, value) in [(named_data, 4 + padding), (anonymous_data, 10 + padding)] {
        let mut data = DataDescription::new();
        data.define(value.to_ne_bytes().into());
        data.set_align(8);
        module.define_data(id, &data).unwrap();
    }

    let named = declare(&mut module, ANSWER);
    let anonymous = module.declare_anonymous_function(&signature).unwrap();
    let two = Context::for_function(parse(&module, &ANSWER.replace("42", "2")));
    let main = module.declare_function("main", Linkage::Export, &signature).unwrap();
    let mut body = parse(&module, MAIN);
    bind(&mut module, &mut body, |name| match name {
        "anonymous_function" => Some(FuncOrDataId::Func(anonymous)),
        "anonymous_data" => Some(FuncOrDataId::Data(anonymous_data)),
        _ => None,
    });

    let mut loaded = 0;
    for (id, mut context) in [(main, Context::for_function(body)), named, (anonymous, two)] {
        let origin = cache.define_function(&mut module, id, &mut context).unwrap();
        loaded += usize::from(origin == Origin::Loaded);
    }
    println!("loaded {loaded} of 3, got {}", call(&mut module, main));
}
