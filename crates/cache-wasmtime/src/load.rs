//! The cached counterparts of `Module::new` and `Component::new`.

use jitkit_cache_core::{Cache, FunctionCache, Overload, Store, Unit};
#[cfg(feature = "component-model")]
use wasmtime::component::Component;
use wasmtime::{Engine, Module, Result};

#[cfg(feature = "component-model")]
use crate::artifact::Components;
use crate::artifact::Modules;
use crate::inputs::inputs;

/// Like [`Module::new`], but loads the module's code from `store` if it has been compiled before.
///
/// A loaded module is mapped from its entry's file, unless it is small. `name` groups the builds
/// of one module and labels it in logs. A hit needs the same name, bytes and configuration.
///
/// # Errors
///
/// Only those of [`Module::new`].
pub fn load_module(
    store: &Store,
    engine: &Engine,
    name: &str,
    wasm: &[u8],
) -> Result<Overload<Module>> {
    FunctionCache::new(store.clone(), unit(name), Modules(engine))
        .get_or_compile(&inputs(engine, wasm), |_| Module::new(engine, wasm))
}

/// Like [`load_module`], for [`Component::new`]. A loaded component is copied into memory.
///
/// # Errors
///
/// Only those of [`Component::new`].
#[cfg(feature = "component-model")]
pub fn load_component(
    store: &Store,
    engine: &Engine,
    name: &str,
    wasm: &[u8],
) -> Result<Overload<Component>> {
    FunctionCache::new(store.clone(), unit(name).with_prefix("component"), Components(engine))
        .get_or_compile(&inputs(engine, wasm), |_| Component::new(engine, wasm))
}

fn unit(name: &str) -> Unit {
    Unit::new("wasmtime", "", name)
}
