//! How modules and components become bytes, and come back.

#![expect(unsafe_code, reason = "wasmtime does not validate precompiled code")]

use jitkit_cache_core::{BoxError, CacheImpl, Payload};
#[cfg(feature = "component-model")]
use wasmtime::component::Component;
use wasmtime::{Engine, Module};

/// On Windows, a file can be mapped as code only through a handle that was opened for that.
const CAN_MAP: bool = cfg!(unix);

/// A mapped module holds a file descriptor, which a small one is not worth.
const MIN_MAPPED_LEN: usize = 64 << 10;

pub(crate) struct Modules<'a>(pub(crate) &'a Engine);

impl CacheImpl for Modules<'_> {
    type Artifact = Module;

    fn reduce(&self, module: &Module) -> Result<Vec<u8>, BoxError> {
        Ok(module.serialize()?)
    }

    fn rebuild(&self, mut payload: Payload) -> Result<Module, BoxError> {
        if CAN_MAP
            && payload.len() >= MIN_MAPPED_LEN
            && let Some(file) = payload.take_file()
        {
            // SAFETY: The file must hold what `serialize` gave, and must not change. This is the
            // very handle through which its checksum and its key were checked, and the cache
            // replaces files without ever writing to them. wasmtime ignores what follows the image.
            if let Ok(module) = unsafe { Module::deserialize_open_file(self.0, file) } {
                return Ok(module);
            }
            // A folder that is mounted `noexec` cannot be mapped, but can be copied from.
        }
        // SAFETY: The checksum and the key show that these bytes are what `serialize` gave.
        Ok(unsafe { Module::deserialize(self.0, &*payload) }?)
    }

    fn maps_file(&self) -> bool {
        CAN_MAP
    }
}

/// wasmtime maps a component only by its path, which could by then name an unchecked file.
#[cfg(feature = "component-model")]
pub(crate) struct Components<'a>(pub(crate) &'a Engine);

#[cfg(feature = "component-model")]
impl CacheImpl for Components<'_> {
    type Artifact = Component;

    fn reduce(&self, component: &Component) -> Result<Vec<u8>, BoxError> {
        Ok(component.serialize()?)
    }

    fn rebuild(&self, payload: Payload) -> Result<Component, BoxError> {
        // SAFETY: The checksum and the key show that these bytes are what `serialize` gave.
        Ok(unsafe { Component::deserialize(self.0, &*payload) }?)
    }
}
