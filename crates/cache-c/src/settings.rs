//! Settings, which go by the names of the environment's variables.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::env;
use std::ffi::{CStr, OsString, c_char};
use std::time::Duration;

use crate::Error;
use crate::boundary::{Result, c_str, exclusive, free, guard, text};

/// The choices that make a cache.
#[derive(Debug, Default)]
pub struct Settings {
    ignores_environment: bool,
    chosen: BTreeMap<String, OsString>,
    defaults: BTreeMap<String, OsString>,
    lock_timeout: Option<Duration>,
    fetches_ahead: bool,
}

impl Settings {
    pub(crate) fn resolve(&self) -> Result<jitkit_cache::Settings> {
        let is_set = |value: &OsString| !value.to_string_lossy().trim().is_empty();
        let settings = jitkit_cache::Settings::from_vars(|name| {
            let from_environment =
                || env::var_os(name).filter(|value| !self.ignores_environment && is_set(value));
            self.chosen
                .get(name)
                .cloned()
                .or_else(from_environment)
                .or_else(|| self.defaults.get(name).cloned())
        })?;
        let settings = settings.fetch_ahead(self.fetches_ahead);
        Ok(self.lock_timeout.into_iter().fold(settings, jitkit_cache::Settings::lock_timeout))
    }
}

/// Settings that start from the user's environment, or else from the defaults alone.
#[unsafe(no_mangle)]
pub extern "C" fn jitkit_settings_new(read_environment: bool) -> *mut Settings {
    Box::into_raw(Box::new(Settings {
        ignores_environment: !read_environment,
        ..Settings::default()
    }))
}

/// Sets a variable, such as `JITKIT_CACHE_DIR`, whatever the environment says.
#[unsafe(no_mangle)]
#[must_use]
pub unsafe extern "C" fn jitkit_settings_set(
    settings: *mut Settings,
    variable: *const c_char,
    value: *const c_char,
) -> *mut Error {
    // SAFETY: The caller passes null or valid pointers.
    guard("jitkit_settings_set", || unsafe {
        exclusive("settings", settings)?.chosen.extend([checked(variable, value)?]);
        Ok(())
    })
}

/// Sets a variable, unless the environment or `jitkit_settings_set` does.
#[unsafe(no_mangle)]
#[must_use]
pub unsafe extern "C" fn jitkit_settings_set_default(
    settings: *mut Settings,
    variable: *const c_char,
    value: *const c_char,
) -> *mut Error {
    // SAFETY: The caller passes null or valid pointers.
    guard("jitkit_settings_set_default", || unsafe {
        exclusive("settings", settings)?.defaults.extend([checked(variable, value)?]);
        Ok(())
    })
}

/// Sets how long a lookup waits for someone else's compile. By default that is ten minutes.
#[unsafe(no_mangle)]
#[must_use]
pub unsafe extern "C" fn jitkit_settings_set_lock_timeout(
    settings: *mut Settings,
    milliseconds: u64,
) -> *mut Error {
    guard("jitkit_settings_set_lock_timeout", || {
        // SAFETY: The caller passes a null or valid pointer.
        let settings = unsafe { exclusive("settings", settings)? };
        settings.lock_timeout = Some(Duration::from_millis(milliseconds));
        Ok(())
    })
}

/// With `true`, the first lookup on a remote also starts to fetch what earlier runs went on to use.
#[unsafe(no_mangle)]
#[must_use]
pub unsafe extern "C" fn jitkit_settings_set_fetch_ahead(
    settings: *mut Settings,
    fetch_ahead: bool,
) -> *mut Error {
    guard("jitkit_settings_set_fetch_ahead", || {
        // SAFETY: The caller passes a null or valid pointer.
        unsafe { exclusive("settings", settings)? }.fetches_ahead = fetch_ahead;
        Ok(())
    })
}

/// Frees settings. A cache that was opened with them does not need them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jitkit_settings_free(settings: *mut Settings) {
    // SAFETY: The caller passes a null or valid pointer.
    unsafe { free(settings) }
}

/// A variable that the cache reads, with a value that it takes.
unsafe fn checked(variable: *const c_char, value: *const c_char) -> Result<(String, OsString)> {
    // SAFETY: The caller passes null or valid pointers.
    let (variable, value) = unsafe { (text("variable", variable)?, c_str("value", value)?) };
    let (value, is_read) = (os_string(value)?, Cell::new(false));
    _ = jitkit_cache::Settings::from_vars(|name| {
        is_read.set(is_read.get() || name == variable);
        (name == variable).then(|| value.clone())
    })?;
    if !is_read.get() {
        return Err(format!("{variable} is not a setting of the cache").into());
    }
    Ok((variable.into(), value))
}

/// A path on Unix need not be UTF-8.
fn os_string(value: &CStr) -> Result<OsString> {
    cfg_select! {
        unix => Ok(std::os::unix::ffi::OsStringExt::from_vec(value.to_bytes().into())),
        _ => Ok(value.to_str().map_err(|_| "`value` is not UTF-8")?.into()),
    }
}
