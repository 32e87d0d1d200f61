//! The named inputs of a compile.

use std::ffi::{c_char, c_void};

use jitkit_cache::Value;

use crate::Error;
use crate::boundary::{bytes, exclusive, free, guard, text};

/// All that shapes a compile's result, by name. A name that is added twice keeps both values.
#[derive(Debug, Default)]
pub struct Inputs(pub(crate) Vec<(String, Value)>);

impl Inputs {
    pub(crate) fn to_rust(&self) -> jitkit_cache::Inputs {
        let all = self.0.iter().cloned();
        all.fold(jitkit_cache::Inputs::new(), |inputs, (name, value)| inputs.with(name, value))
    }
}

/// No inputs yet.
#[unsafe(no_mangle)]
pub extern "C" fn jitkit_inputs_new() -> *mut Inputs {
    Box::into_raw(Box::default())
}

/// Adds bytes. Only their hash is kept, so they may be a secret.
#[unsafe(no_mangle)]
#[must_use]
pub unsafe extern "C" fn jitkit_inputs_add(
    inputs: *mut Inputs,
    name: *const c_char,
    data: *const c_void,
    size: usize,
) -> *mut Error {
    // SAFETY: The caller passes null or valid pointers.
    guard("jitkit_inputs_add", || unsafe {
        let input = (text("name", name)?.into(), bytes("data", data, size)?.into());
        exclusive("inputs", inputs)?.0.push(input);
        Ok(())
    })
}

/// Adds a text that is fit to store and log, so that a miss can say how it changed.
#[unsafe(no_mangle)]
#[must_use]
pub unsafe extern "C" fn jitkit_inputs_add_shown(
    inputs: *mut Inputs,
    name: *const c_char,
    value: *const c_char,
) -> *mut Error {
    // SAFETY: The caller passes null or valid pointers.
    guard("jitkit_inputs_add_shown", || unsafe {
        let value = text("value", value)?;
        let value = Value::labelled(jitkit_cache::Fingerprint::of(value), value);
        exclusive("inputs", inputs)?.0.push((text("name", name)?.into(), value));
        Ok(())
    })
}

/// A copy of `inputs`, to add more to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jitkit_inputs_clone(inputs: *const Inputs) -> *mut Inputs {
    // SAFETY: The caller passes a null or valid pointer.
    let copy = unsafe { inputs.as_ref() }.map(|inputs| Box::new(Inputs(inputs.0.clone())));
    copy.map_or(std::ptr::null_mut(), Box::into_raw)
}

/// Frees inputs. A lookup that was made with them does not need them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jitkit_inputs_free(inputs: *mut Inputs) {
    // SAFETY: The caller passes a null or valid pointer.
    unsafe { free(inputs) }
}
