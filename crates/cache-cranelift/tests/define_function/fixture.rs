//! Small modules written in CLIF, and the caches that define them.

use std::str::FromStr;

use cranelift_codegen::Context;
use cranelift_codegen::ir::{ExternalName, Function, GlobalValueData, UserExternalName};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable, Flags};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, FuncOrDataId, Linkage, Module, default_libcall_names};
use cranelift_reader::{ParseOptions, parse_test};
use jitkit_cache_core::MemoryBackend;
use jitkit_cache_cranelift::{CraneliftCache, Origin, Store};

pub(crate) const ANSWER: &str = "function %f() -> i64 {
    block0:
        v0 = iconst.i64 42
        return v0
    }";

pub(crate) fn cache() -> CraneliftCache {
    CraneliftCache::new(Store::new(MemoryBackend::new()), "test")
}

pub(crate) fn flags(settings: &[(&str, &str)]) -> Flags {
    let mut builder = settings::builder();
    for (name, value) in settings {
        builder.set(name, value).unwrap();
    }
    Flags::new(builder)
}

pub(crate) fn host(settings: &[(&str, &str)]) -> OwnedTargetIsa {
    cranelift_native::builder().unwrap().finish(flags(settings)).unwrap()
}

/// The host's architecture under another system, such as `unknown-linux-gnu`.
pub(crate) fn cross(system: &str, settings: &[(&str, &str)]) -> OwnedTargetIsa {
    let triple = format!("{}-{system}", host(&[]).triple().architecture);
    let builder = cranelift_codegen::isa::lookup(FromStr::from_str(&triple).unwrap());
    builder.unwrap().finish(flags(settings)).unwrap()
}

pub(crate) fn jit(isa: OwnedTargetIsa) -> JITModule {
    JITModule::new(JITBuilder::with_isa(isa, default_libcall_names()))
}

/// Parses one function, in the module's calling convention.
pub(crate) fn parse(module: &dyn Module, clif: &str) -> Function {
    let default_calling_convention = module.isa().default_call_conv();
    let options = ParseOptions { default_calling_convention, ..ParseOptions::default() };
    parse_test(clif, options).unwrap().functions.remove(0).0
}

/// Points each `%name` in `function` at what `lookup` gives for it, or else at a new import.
pub(crate) fn bind(
    module: &mut dyn Module,
    function: &mut Function,
    lookup: impl Fn(&str) -> Option<FuncOrDataId>,
) {
    let Function { stencil, params, .. } = function;
    let mut bind_one = |name: &mut ExternalName, import: &mut dyn FnMut(&str) -> FuncOrDataId| {
        let ExternalName::TestCase(text) = name else { return };
        let text = &text.to_string()[1..];
        let user = match lookup(text).unwrap_or_else(|| import(text)) {
            FuncOrDataId::Func(id) => UserExternalName::new(0, id.as_u32()),
            FuncOrDataId::Data(id) => UserExternalName::new(1, id.as_u32()),
        };
        *name = ExternalName::user(params.ensure_user_func_name(user));
    };
    for callee in stencil.dfg.ext_funcs.values_mut() {
        let signature = &stencil.dfg.signatures[callee.signature];
        bind_one(&mut callee.name, &mut |name| {
            FuncOrDataId::Func(module.declare_function(name, Linkage::Import, signature).unwrap())
        });
    }
    for global in stencil.global_values.values_mut() {
        if let GlobalValueData::Symbol { name, tls, .. } = global {
            bind_one(name, &mut |name| {
                FuncOrDataId::Data(module.declare_data(name, Linkage::Import, false, *tls).unwrap())
            });
        }
    }
}

/// Declares one function, and what it refers to, and returns it ready to define.
pub(crate) fn declare(module: &mut dyn Module, clif: &str) -> (FuncId, Context) {
    let mut function = parse(module, clif);
    bind(module, &mut function, |_| None);
    let name = &function.name.to_string()[1..];
    let id = module.declare_function(name, Linkage::Export, &function.signature).unwrap();
    (id, Context::for_function(function))
}

/// Defines one function in a new module.
pub(crate) fn define(cache: &CraneliftCache, isa: OwnedTargetIsa, clif: &str) -> Origin {
    let mut module = jit(isa);
    let (id, mut context) = declare(&mut module, clif);
    cache.define_function(&mut module, id, &mut context).unwrap()
}

/// Finalizes `module` and calls `id`, which must be a `() -> i64`.
#[expect(unsafe_code, reason = "calls generated code")]
pub(crate) fn call(module: &mut JITModule, id: FuncId) -> i64 {
    module.finalize_definitions().unwrap();
    let signature = &module.declarations().get_function_decl(id).signature;
    assert_eq!(*signature, parse(module, ANSWER).signature);
    let code = module.get_finalized_function(id);
    // SAFETY: the signature was just checked, and the tests' functions touch only their own data.
    unsafe { std::mem::transmute::<*const u8, extern "C" fn() -> i64>(code)() }
}
