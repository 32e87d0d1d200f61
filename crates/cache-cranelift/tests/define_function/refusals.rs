//! A function that needs more than its code is compiled every time, and gets all that it needs.

use cranelift_codegen::Context;
use jitkit_cache_cranelift::{CraneliftCache, Origin};

use crate::fixture::{ANSWER, cache, declare, define, host, jit};

pub(crate) const CATCHES: &str = "function %catches() tail {
        sig0 = () tail
        fn0 = %g sig0
    block0:
        try_call fn0(), sig0, block1, [ default: block2 ]
    block1:
        return
    block2:
        return
    }";

#[track_caller]
fn check(cache: &CraneliftCache, clif: &str, prepare: fn(&mut Context), expected: &str) {
    for _ in 0..2 {
        let mut module = jit(host(&[]));
        let (id, mut context) = declare(&mut module, clif);
        prepare(&mut context);
        let origin = cache.define_function(&mut module, id, &mut context).unwrap();
        assert!(matches!(&origin, Origin::Uncachable(why) if why.contains(expected)), "{origin:?}");
        assert_eq!(context.compiled_code().unwrap().vcode.is_some(), context.want_disasm);
    }
}

#[test]
fn exception_handlers_are_refused() {
    check(&cache(), CATCHES, |_| {}, "exception handlers");
}

#[test]
fn stack_maps_are_refused() {
    let clif = "function %f() {
            ss0 = explicit_slot 8
            fn0 = %g()
        block0:
            call fn0(), stack_map=[i64 @ ss0+0]
            return
        }";
    check(&cache(), clif, |_| {}, "stack maps");
}

#[test]
fn patchable_calls_are_refused() {
    let clif = "function %f() {
            fn0 = colocated patchable %g() preserve_all
        block0:
            call fn0()
            return
        }";
    check(&cache(), clif, |_| {}, "patchable calls");
}

#[test]
fn asking_for_more_is_refused_even_when_the_code_is_cached() {
    let cache = cache();
    define(&cache, host(&[]), ANSWER);
    check(&cache, ANSWER, |context| context.set_disasm(true), "disassembly");
    check(&cache, ANSWER, |context| context.func.collect_debug_info(), "value labels");
}

#[test]
fn a_cached_function_leaves_no_compiled_code_on_a_miss_or_a_hit() {
    let cache = cache();
    for _ in 0..2 {
        let mut module = jit(host(&[]));
        let (id, mut context) = declare(&mut module, ANSWER);
        let function = context.func.clone();
        context.compile(&*host(&[]), &mut Default::default()).unwrap();
        context.func = function;

        cache.define_function(&mut module, id, &mut context).unwrap();
        assert!(context.compiled_code().is_none());
    }
}
