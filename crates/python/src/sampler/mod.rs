//! Samples the instructions that a stock CPython runs, and changes none of them.
//!
//! A specialized instruction has a counter, which a miss lowers and a hit leaves alone. So a sample
//! in one is followed by a second look: if the counter or the opcode has changed, it fell back.

mod codes;
mod dump;
mod memory;
mod signals;
mod table;

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) use dump::write_samples;
use memory::Layout;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyDict, PyTuple};
use table::Found;

static SAMPLER: OnceLock<Sampler> = OnceLock::new();
static TOTAL: AtomicU64 = AtomicU64::new(0);

struct Sampler {
    layout: Layout,
    /// For each opcode: `S` if it is specialized, `G` if generic, `W` if it never tries to
    /// specialize, and anything else if it is in no family.
    states: [u8; 256],
    /// What the counter of a generic instruction holds before its first attempt.
    warming_counters: Vec<u16>,
}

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

/// Takes a sample, in the signal handler. If it needs a second look, returns the note for that.
fn tick() -> Option<usize> {
    let sampler = SAMPLER.get()?;
    TOTAL.fetch_add(1, Relaxed);
    let position = sampler.layout.position()?;
    let [opcode, _, low, high] = memory::instruction(position.address)?;
    let found = match sampler.states[usize::from(opcode)] {
        b'S' => {
            // The note must fit 32 bits. The counter has under 256 values, which its two bytes
            // tell apart even when they are folded into one.
            let [first, second] = table::enter(&position)?.to_le_bytes();
            return Some(u32::from_le_bytes([first, second, opcode, low ^ high]) as usize);
        }
        b'G' if !sampler.warming_counters.contains(&u16::from_ne_bytes([low, high])) => {
            Found::Generic
        }
        b'G' | b'W' => Found::Warming,
        _ => return None,
    };
    table::count(table::enter(&position)?, found, opcode);
    None
}

fn look_again(note: usize) {
    let [first, second, opcode, digest] = (note as u32).to_le_bytes();
    let site = u16::from_le_bytes([first, second]);
    if let Some([opcode_now, _, low, high]) = memory::instruction(table::address(site)) {
        let is_same = opcode_now == opcode && low ^ high == digest;
        table::count(site, if is_same { Found::Hit } else { Found::Miss }, opcode);
    }
}
