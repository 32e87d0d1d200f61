//! Samples the instructions that a stock CPython runs, and changes none of them.

mod codes;
mod dump;
mod memory;
mod sample;
mod signals;
mod table;

use std::sync::atomic::Ordering::Relaxed;

pub(crate) use dump::write_samples;
use memory::Layout;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyDict, PyTuple};
use sample::{SAMPLER, Sampler, TOTAL};

#[pyfunction]
pub(crate) fn sampler_set_up(
    py: Python<'_>,
    states: [u8; 256],
    warming_counters: Vec<u16>,
) -> PyResult<()> {
    memory::check_access().map_err(|cause| {
        PyRuntimeError::new_err(format!("this system does not allow process_vm_readv: {cause}"))
    })?;
    let unknown = || PyRuntimeError::new_err("this Python lays out its frames in an unknown way");
    let layout = Layout::find(py).filter(|it| it.position().is_some()).ok_or_else(unknown)?;
    SAMPLER.get_or_init(|| Sampler { layout, states, warming_counters });
    codes::spare_sampled(py);
    signals::install();
    yield_signal_on_request(py)
}

/// Has `signal.signal` stop the ticks before it takes their signal. They would call the program's
/// handler unasked, or kill a program that restores the default action.
fn yield_signal_on_request(py: Python<'_>) -> PyResult<()> {
    let module = py.import("_signal")?;
    let real = module.getattr("signal")?.unbind();
    let wrapper = move |arguments: &Bound<'_, PyTuple>, keywords: Option<&Bound<'_, PyDict>>| {
        let number = arguments.get_item(0).and_then(|it| it.extract::<i32>()).ok();
        let has_stopped =
            number == Some(signals::SIGNAL) && signals::is_running() && signals::run(false);
        let result = real.call(arguments.py(), arguments, keywords);
        if has_stopped && result.is_err() {
            signals::run(true);
        }
        result
    };
    module.setattr("signal", PyCFunction::new_closure(py, Some(c"signal"), None, wrapper)?)
}

/// Starts or stops sampling. Returns false if the program has taken the signal for itself.
#[pyfunction]
pub(crate) fn sampler_run(on: bool) -> bool {
    signals::run(on)
}

/// The code, the offset, the samples in the order of `Found`, and the forms that missed.
type Row<'py> = (Bound<'py, PyAny>, u32, [u32; 4], Vec<u8>);

/// The number of all samples, and a row for each instruction that has any.
#[pyfunction]
pub(crate) fn sampler_results(py: Python<'_>) -> (u64, Vec<Row<'_>>) {
    let rows = table::sites().map(|site| {
        let samples = site.samples.each_ref().map(|samples| samples.load(Relaxed));
        let forms = site.forms.iter().map(|form| form.load(Relaxed)).filter(|&form| form != 0);
        (codes::of(py, site), site.offset.load(Relaxed), samples, forms.collect())
    });
    (TOTAL.load(Relaxed), rows.collect())
}
