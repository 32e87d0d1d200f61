//! An object file is the same, byte for byte, whether its code was loaded or compiled.

use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_module::{Module, default_libcall_names};
use cranelift_object::{ObjectBuilder, ObjectModule};
use jitkit_cache_cranelift::{CraneliftCache, Origin};

use crate::fixture::{cache, cross, declare};

const REFERENCES: &str = "function %f(f32) -> i64 {
        gv0 = symbol %data+8
        gv1 = symbol tls %per_thread
        fn0 = %far(i64) -> i64
        fn1 = colocated %near(i64) -> i64
        fn2 = %CeilF32(f32) -> f32
    block0(v0: f32):
        v1 = symbol_value.i64 gv0
        v2 = tls_value.i64 gv1
        v3 = call fn0(v1)
        v4 = call fn1(v2)
        v5 = call fn2(v0)
        v6 = func_addr.i64 fn0
        v7 = iadd v3, v4
        v8 = iadd v7, v6
        return v8
    }";

fn builder(isa: OwnedTargetIsa) -> ObjectBuilder {
    ObjectBuilder::new(isa, "test", default_libcall_names()).unwrap()
}

fn emit(builder: ObjectBuilder, cache: Option<&CraneliftCache>) -> (Vec<u8>, Option<Origin>) {
    let mut module = ObjectModule::new(builder);
    let (id, mut context) = declare(&mut module, REFERENCES);
    let origin = match cache {
        Some(cache) => cache.define_function(&mut module, id, &mut context).map(Some),
        None => module.define_function(id, &mut context).map(|()| None),
    };
    (module.finish().emit().unwrap(), origin.unwrap())
}

#[track_caller]
fn check(system: &str, settings: &[(&str, &str)]) {
    let (isa, cache) = (cross(system, settings), cache().without_unwind_info());
    let (expected, _) = emit(builder(isa.clone()), None);
    let (cold, origin) = emit(builder(isa.clone()), Some(&cache));
    assert!(matches!(origin, Some(Origin::Compiled(_))));
    assert_eq!(cold, expected);
    assert_eq!(emit(builder(isa), Some(&cache)), (expected, Some(Origin::Loaded)));
}

#[test]
fn elf_with_absolute_and_tls_relocations_is_unchanged() {
    check("unknown-linux-gnu", &[("tls_model", "elf_gd")]);
}

#[test]
fn elf_with_got_relocations_is_unchanged() {
    check("unknown-linux-gnu", &[("tls_model", "elf_gd"), ("is_pic", "true")]);
}

#[test]
fn mach_o_is_unchanged() {
    check("apple-darwin", &[("tls_model", "macho"), ("is_pic", "true")]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn coff_with_its_tls_index_is_unchanged() {
    check("pc-windows-msvc", &[("tls_model", "coff")]);
}

#[test]
fn a_module_that_asked_for_unwind_information_gets_it_though_the_code_is_cached() {
    let (isa, cache) = (cross("unknown-linux-gnu", &[("tls_model", "elf_gd")]), cache());
    emit(builder(isa.clone()), Some(&cache.clone().without_unwind_info()));
    let [(expected, _), (object, origin)] = [None, Some(&cache)].map(|cache| {
        let mut builder = builder(isa.clone());
        builder.unwind_info(true);
        emit(builder, cache)
    });
    assert!(expected.windows(9).any(|name| name == b".eh_frame"));
    assert_eq!(object, expected);
    assert!(matches!(origin, Some(Origin::Uncachable(why)) if why.contains("without_unwind_info")));
}
