//! The compile cache, for compilers that are written in Python.

mod callbacks;
pub(crate) mod workers;

use std::path::PathBuf;

use callbacks::Callbacks;
use jitkit_cache::{
    Cache, CacheImpl, Fingerprint, FunctionCache, Inputs, Origin, Overload, RawBytes, Settings,
    SettingsError, Unit, Value,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// An input's name, its digest, and the text that shows it in messages.
type Input = (String, [u8; 32], Option<String>);

/// Raises `ValueError` for a bad setting.
#[pyfunction]
pub(crate) fn check_settings() -> PyResult<()> {
    settings()?.check().map_err(value_error)
}

fn settings() -> PyResult<Settings> {
    Settings::from_env().map_err(value_error)
}

fn value_error(error: SettingsError) -> PyErr {
    PyValueError::new_err(error.to_string())
}

/// The layers that the environment describes.
#[pyclass(frozen, module = "jitkit._native")]
pub(crate) struct Store(jitkit_cache::Store);

#[pymethods]
impl Store {
    #[new]
    #[pyo3(signature = (directory=None, default_directory=None))]
    fn new(
        py: Python<'_>,
        directory: Option<PathBuf>,
        default_directory: Option<PathBuf>,
    ) -> PyResult<Self> {
        let settings = directory.into_iter().fold(settings()?, Settings::dir);
        let settings = default_directory.into_iter().fold(settings, Settings::default_dir);
        workers::finish_when_a_worker_ends(py);
        py.detach(|| settings.open()).map(Self).map_err(value_error)
    }

    #[getter]
    fn is_active(&self) -> bool {
        self.0.is_active()
    }
}

/// The cache of one unit. It gives no warning for an uncachable overload: its caller does, in the
/// way that its users expect.
#[pyclass(frozen, module = "jitkit._native")]
pub(crate) struct UnitCache {
    store: jitkit_cache::Store,
    unit: Unit,
}

#[pymethods]
impl UnitCache {
    #[new]
    fn new(store: &Store, compiler: &str, prefix: &str, module: &str, name: &str) -> Self {
        Self { store: store.0.clone(), unit: Unit::new(compiler, module, name).with_prefix(prefix) }
    }

    #[getter]
    fn path(&self) -> Option<std::ffi::OsString> {
        self.with(RawBytes).cache_path().map(PathBuf::into_os_string)
    }

    fn flush(&self, py: Python<'_>) {
        py.detach(|| self.with(RawBytes).flush());
    }

    /// Reports an overload that has no key.
    fn refuse(&self, signature: &str, reason: &str) {
        let mut overload = Overload::new(Vec::new());
        overload.dependencies.refuse(reason);
        self.with(RawBytes).save_overload(&Inputs::new().signature(signature), &overload);
    }

    /// Returns the artifact; `loaded`, `compiled`, `recompiled` or `uncachable`; and the reason.
    #[pyo3(signature = (inputs, compile, reduce, rebuild, *, reproducible))]
    fn get_or_compile(
        &self,
        py: Python<'_>,
        inputs: Vec<Input>,
        compile: Py<PyAny>,
        reduce: Py<PyAny>,
        rebuild: Py<PyAny>,
        reproducible: bool,
    ) -> PyResult<(Py<PyAny>, &'static str, String)> {
        let callbacks = Callbacks::new(reduce, rebuild, reproducible);
        let overload = py.detach(|| {
            self.with(&callbacks).get_or_compile(&named(inputs), |_| {
                callbacks.take_interrupt()?;
                Python::attach(|py| compile.call0(py))
            })
        })?;
        if matches!(overload.origin, Origin::Compiled(_)) {
            workers::give_uploads_a_moment_if_forked(py);
        }
        callbacks.take_interrupt()?;
        let (origin, reason) = match overload.origin {
            Origin::Loaded => ("loaded", String::new()),
            Origin::Uncachable(reason) => ("uncachable", reason),
            Origin::Compiled(miss) if miss.is_new() => ("compiled", miss.to_string()),
            Origin::Compiled(miss) => ("recompiled", miss.to_string()),
            _ => ("compiled", String::new()),
        };
        Ok((overload.artifact, origin, reason))
    }
}

impl UnitCache {
    fn with<I: CacheImpl>(&self, cache_impl: I) -> FunctionCache<I> {
        FunctionCache::new(self.store.clone(), self.unit.clone(), cache_impl).quiet()
    }
}

fn named(mut inputs: Vec<Input>) -> Inputs {
    // In order, each of thousands of inputs is appended rather than inserted.
    inputs.sort_by(|a, b| a.0.cmp(&b.0));
    inputs.into_iter().fold(Inputs::new(), |inputs, (name, digest, text)| {
        let fingerprint = Fingerprint::from_bytes(digest);
        inputs.with(name, text.map_or(fingerprint.into(), |it| Value::labelled(fingerprint, &it)))
    })
}
