//! What is a miss, and what is not.

use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_module::Module;
use jitkit_cache_cranelift::{Miss, Origin};

use crate::fixture::{ANSWER, cache, cross, declare, define, host, jit};
use crate::refusals::CATCHES;

#[track_caller]
fn assert_changed(origin: Origin, input: &str) {
    let Origin::Compiled(Miss::InputsChanged(changes)) = &origin else { panic!("{origin:?}") };
    assert_eq!(changes.iter().map(|change| &change.name).collect::<Vec<_>>(), [input]);
}

/// Going from one to the other is a miss that blames `input`, and going back is a hit.
#[track_caller]
fn check(before: (OwnedTargetIsa, &str), after: (OwnedTargetIsa, &str), input: &str) {
    let cache = cache();
    assert_eq!(define(&cache, before.0.clone(), before.1), Origin::Compiled(Miss::FirstTime));
    assert_changed(define(&cache, after.0, after.1), input);
    assert_eq!(define(&cache, before.0, before.1), Origin::Loaded);
}

#[track_caller]
fn check_edit(template: &str, before: &str, after: &str, input: &str) {
    let clif = |text| format!("function %f(i64) {{\n{}\nreturn\n}}", template.replace('?', text));
    check((host(&[]), &clif(before)), (host(&[]), &clif(after)), input);
}

#[test]
fn any_edit_to_the_body_is_a_miss() {
    let check = |template, before, after| check_edit(template, before, after, "code");
    check("block0(v0: i64): v1 = iconst.i64 ?", "1", "2");
    check("block0(v0: i64): v1 = f64const ?", "0.0", "-0.0");
    check("block0(v0: i64): v1 = f32const ?", "+NaN:0x1", "+NaN:0x2");
    check("block0(v0: i64): v1 = vconst.i64x2 [0 ?]", "1", "2");
    check("block0(v0: i64): v1 = load.i64 ? v0", "notrap", "aligned");
    check("block0(v0: i64): trapz v0, ?", "user1", "user2");
    check("block0(v0: i64): jump block1 \n block1 ?:", "", "cold");
    check("ss0 = explicit_slot ? \n block0(v0: i64):", "8", "16");
    check("fn0 = ? %g() \n block0(v0: i64): call fn0()", "", "colocated");
}

#[test]
fn another_callee_or_data_object_is_a_miss() {
    check_edit("fn0 = %?() \n block0(v0: i64): call fn0()", "g", "h", "references");
    check_edit(
        "gv0 = symbol %? \n block0(v0: i64): v1 = symbol_value.i64 gv0",
        "a",
        "b",
        "references",
    );
}

#[test]
fn another_shared_flag_is_a_miss() {
    check((host(&[]), ANSWER), (host(&[("opt_level", "speed")]), ANSWER), "flags");
}

#[test]
fn another_triple_is_a_miss() {
    let [gnu, musl] = ["unknown-linux-gnu", "unknown-linux-musl"].map(|it| cross(it, &[]));
    check((gnu, ANSWER), (musl, ANSWER), "target");
}

#[test]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn another_cpu_feature_is_a_miss() {
    use cranelift_codegen::settings::Configurable;

    let feature = if cfg!(target_arch = "x86_64") { "has_popcnt" } else { "has_lse" };
    let [without, with] = ["false", "true"].map(|value| {
        let mut builder = cranelift_native::builder_with_options(false).unwrap();
        builder.set(feature, value).unwrap();
        builder.finish(crate::fixture::flags(&[])).unwrap()
    });
    check((without, ANSWER), (with, ANSWER), "target");
}

#[test]
fn another_revision_is_a_miss() {
    let cache = cache();
    define(&cache, host(&[]), ANSWER);
    assert_changed(define(&cache.with_revision("patched"), host(&[]), ANSWER), "revision");
}

#[test]
fn what_a_context_compiled_earlier_is_no_part_of_the_key() {
    let cache = cache();
    define(&cache, host(&[]), ANSWER);

    let mut module = jit(host(&[]));
    let (earlier, mut reused) = declare(&mut module, CATCHES);
    module.define_function(earlier, &mut reused).unwrap();
    reused.clear();

    let (id, mut context) = declare(&mut module, ANSWER);
    context.func.dfg.exception_tables = reused.func.dfg.exception_tables.clone();
    assert_eq!(cache.define_function(&mut module, id, &mut context).unwrap(), Origin::Loaded);
}
