//! The compile cache, for `jitkit.cache`.
//!
//! Nothing here calls Python code. An interpreter that exits ends its daemon threads wherever they
//! next ask for the GIL, and that must not be under a Rust frame.

mod lookup;
pub(crate) mod workers;

use std::ffi::OsString;
use std::path::PathBuf;

use jitkit_cache::{Fingerprint, Inputs, Search, Settings, SettingsError, Unit, Value};
pub(crate) use lookup::Lookup;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// An input's name, its digest, and its text if that is fit to show.
type Input = (String, [u8; 32], Option<String>);

/// A unit's compiler, prefix, module and name.
type UnitNames = (String, String, String, String);

/// Raises `ValueError` for a bad setting.
#[pyfunction]
pub(crate) fn check_settings() -> PyResult<()> {
    settings()?.check().map_err(value_error)
}

/// The names of the inputs that are always fit to show.
#[pyfunction]
pub(crate) fn shown_inputs() -> Vec<&'static str> {
    Inputs::ALWAYS_SHOWN.into()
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
    fn new(
        py: Python<'_>,
        directory: Option<OsString>,
        default_directory: Option<OsString>,
        fetch_ahead: bool,
    ) -> PyResult<Self> {
        let settings =
            directory.into_iter().fold(settings()?.fetch_ahead(fetch_ahead), Settings::dir);
        let settings = default_directory.into_iter().fold(settings, Settings::default_dir);
        py.detach(|| settings.open()).map(Self).map_err(value_error)
    }

    #[getter]
    fn is_active(&self) -> bool {
        self.0.is_active()
    }

    fn path(&self, names: UnitNames) -> Option<OsString> {
        self.0.path(&unit(names)).map(PathBuf::into_os_string)
    }

    fn flush(&self, py: Python<'_>, names: UnitNames) {
        py.detach(|| self.0.flush(&unit(names)));
    }

    fn lookup(&self, names: UnitNames, inputs: Vec<Input>, reproducible: bool) -> Lookup {
        Lookup::new(self.search(names, inputs).reproducible(reproducible))
    }

    fn refuse(&self, py: Python<'_>, names: UnitNames, inputs: Vec<Input>, reason: &str) {
        py.detach(|| self.search(names, inputs).refuse(reason));
    }
}

impl Store {
    /// A host warns of its own refusals, in the way that its users expect.
    fn search(&self, names: UnitNames, inputs: Vec<Input>) -> Search {
        Search::new(&self.0, &unit(names), &named(inputs)).quiet(true)
    }
}

fn unit((compiler, prefix, module, name): UnitNames) -> Unit {
    Unit::new(&compiler, &module, &name).with_prefix(&prefix)
}

fn named(mut inputs: Vec<Input>) -> Inputs {
    // In order, each of thousands of inputs is appended rather than inserted.
    inputs.sort_by(|a, b| a.0.cmp(&b.0));
    inputs.into_iter().fold(Inputs::new(), |inputs, (name, digest, text)| {
        let fingerprint = Fingerprint::from_bytes(digest);
        inputs
            .with(name, text.map_or(fingerprint.into(), |text| Value::labelled(fingerprint, &text)))
    })
}
