//! The caller's mistakes are errors, and the cache's troubles are not.

use cranelift_codegen::Context;
use cranelift_module::{FuncId, Linkage, Module, ModuleError};
use jitkit_cache_core::{Address, Backend, Blob, Error, ErrorKind, Key, UnitId};
use jitkit_cache_cranelift::{CraneliftCache, Miss, Origin, Store};

use crate::fixture::{ANSWER, cache, call, declare, host, jit, parse};

fn compiles_and_runs(store: Store) -> Origin {
    let mut module = jit(host(&[]));
    let (id, mut context) = declare(&mut module, ANSWER);
    let origin = CraneliftCache::new(store, "test").define_function(&mut module, id, &mut context);
    assert_eq!(call(&mut module, id), 42);
    origin.unwrap()
}

#[test]
fn a_cache_that_is_off_compiles() {
    assert_eq!(compiles_and_runs(Store::builder().build()), Origin::Compiled(Miss::Disabled));
}

#[derive(Debug)]
struct Broken;

fn broken<T>() -> Result<T, Error> {
    Err(Error::new(ErrorKind::Io, "the disk is gone"))
}

impl Backend for Broken {
    fn get(&self, _: Address<'_>) -> Result<Option<Blob>, Error> {
        broken()
    }

    fn put(&self, _: Address<'_>, _: &[u8]) -> Result<(), Error> {
        broken()
    }

    fn remove(&self, _: Address<'_>) -> Result<(), Error> {
        broken()
    }

    fn list(&self, _: &UnitId, _: usize) -> Result<Vec<Key>, Error> {
        broken()
    }
}

#[test]
fn storage_that_always_fails_compiles() {
    assert!(matches!(
        compiles_and_runs(Store::new(Broken)),
        Origin::Compiled(Miss::Unavailable(_))
    ));
}

#[test]
fn a_second_definition_is_an_error_though_it_is_a_hit() {
    let (cache, mut module) = (cache(), jit(host(&[])));
    let [first, second] = [(); 2].map(|()| {
        let (id, mut context) = declare(&mut module, ANSWER);
        cache.define_function(&mut module, id, &mut context).err()
    });
    assert!(first.is_none());
    assert!(matches!(second, Some(ModuleError::DuplicateDefinition(_))));
}

#[test]
fn a_function_that_does_not_verify_is_an_error_every_time() {
    let (cache, mut module) = (cache(), jit(host(&[])));
    for _ in 0..2 {
        let (id, mut context) = declare(&mut module, &ANSWER.replace("iconst.i64", "iconst.i32"));
        let result = cache.define_function(&mut module, id, &mut context);
        assert!(matches!(result, Err(ModuleError::Compilation(_))));
    }
}

#[test]
fn what_the_module_never_declared_is_an_error_and_no_panic() {
    let (cache, mut module) = (cache(), jit(host(&[])));
    let function = parse(&module, "function %f() { fn0 = %g() \n block0: call fn0() \n return }");
    let declared = module.declare_function("f", Linkage::Local, &function.signature).unwrap();

    for (id, expected) in [(declared, "%g"), (FuncId::from_u32(1), "funcid1")] {
        let mut context = Context::for_function(function.clone());
        let result = cache.define_function(&mut module, id, &mut context);
        assert!(matches!(result, Err(ModuleError::Undeclared(name)) if name == expected));
    }
}

#[test]
fn a_program_may_register_the_adapters_prefix() {
    jitkit_cache_codelib::make_library_cache("clif").unwrap();
    let store = Store::new(jitkit_cache_core::MemoryBackend::new());
    compiles_and_runs(store.clone());
    assert_eq!(compiles_and_runs(store), Origin::Loaded);
}
