//! The readings behind `jitkit.leaks`. Python decides when to run the code and when to read.
//!
//! - [`census`] lists the *old* objects, from before the code ran, with their counts;
//! - [`blocks`] lists the blocks allocated since, which hold the *young* objects;
//! - [`heap`] joins the two at one moment, and [`trend`] compares such moments.

mod block_table;
mod blocks;
mod census;
mod heap;
mod object;
mod trend;

use census::Census;
use heap::{Heap, Kept};
use object::Object;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyType};
use trend::{Measure, Reading, Trend};

type Objects<'py> = Vec<Bound<'py, PyAny>>;

/// Watches the whole heap. A process can use one at a time.
#[pyclass(module = "jitkit._native")]
#[derive(Default)]
pub(crate) struct LeakWatch {
    census: Census,
    trend: Trend,
    run: u16,
}

#[pymethods]
impl LeakWatch {
    /// Starts to list new objects.
    #[new]
    fn new(py: Python<'_>) -> Self {
        blocks::listen(py);
        Self::default()
    }

    /// Makes old all young objects, and all that `roots` lead to. `roots` is emptied.
    fn adopt(&mut self, roots: &Bound<'_, PyList>, reorder: bool) -> PyResult<()> {
        let py = roots.py();
        self.forget_resized(py);
        blocks::listen(py);
        let mut new = self.census.adopt(py, roots.iter().map(|root| Object::of(&root)).collect());
        roots.del_slice(0, roots.len())?;
        // Another thread may be filling a new `bytes`, which it can only resize as its sole owner.
        let (foreign, own): (Vec<_>, Vec<_>) =
            Heap::now(py, &self.census).young.into_iter().partition(|(_, block)| block.is_foreign);
        new.extend(self.census.adopt(py, own.into_iter().map(|(object, _)| object).collect()));
        let foreign = foreign.into_iter().map(|(_, block)| block_table::Block { run: 0, ..block });
        blocks::keep_only(py, &foreign.collect::<Vec<_>>());
        self.census.suspect_dead(new);
        if reorder {
            self.census.sort();
        }
        self.run = 0;
        blocks::set_run(py, 0);
        Ok(())
    }

    /// Hands over old objects that have died, for the caller to drop. With `look`, it first reads
    /// every count; otherwise it goes by the last reading.
    fn take_dead(&mut self, py: Python<'_>, look: bool) -> Vec<Py<PyAny>> {
        self.forget_resized(py);
        if look {
            self.census.changes();
        }
        self.census.take_dead(py)
    }

    /// Hands over the old objects that the collector tracks, so that it can free their cycles.
    fn take_tracked(&mut self, py: Python<'_>) -> Vec<Py<PyAny>> {
        self.forget_resized(py);
        self.census.release(py, Object::is_tracked)
    }

    /// Stops, and hands over all old objects.
    fn close(&mut self, py: Python<'_>) -> Vec<Py<PyAny>> {
        self.forget_resized(py);
        blocks::stop(py);
        self.census.release(py, |_| true)
    }

    /// The old objects whose type is exactly one of these.
    fn instances<'py>(&mut self, py: Python<'py>, classes: Objects<'py>) -> Objects<'py> {
        self.forget_resized(py);
        let classes = keys(&classes);
        let found = self.census.members().filter(|object| classes.contains(&object.class()));
        found.map(|object| object.bind(py)).collect()
    }

    /// Forgets the readings so far.
    fn restart(&mut self) {
        self.trend = Trend::default();
    }

    /// Takes a reading, and says whether anything may still be moving at every repeat. What `roots`
    /// lead to is left out, short of the instances of `barriers`.
    fn read(&mut self, roots: &Bound<'_, PyList>, barriers: Vec<Bound<'_, PyType>>) -> bool {
        let py = roots.py();
        self.forget_resized(py);
        if !blocks::listen(py) {
            self.restart();
        }
        let barriers = keys(&barriers);
        object::clear_type_cache(py);
        let old = self.census.changes();
        let heap = Heap::now(py, &self.census);
        let kept = match roots.is_empty() {
            true => Kept::default(),
            false => heap.kept_by(&with_items(roots), &barriers),
        };
        self.trend.add(Reading::of(&heap, kept), old)
    }

    /// Marks the blocks that are allocated from now on, and returns the mark.
    fn next_run(&mut self, py: Python<'_>) -> u16 {
        self.run = (self.run + 1).min(block_table::MAX_RUN);
        blocks::set_run(py, self.run);
        self.run
    }

    /// The names of the types whose objects grew in number at every repeat, with each growth.
    fn growing_types(&self) -> Vec<(String, Vec<i64>)> {
        let named = self.trend.steady().filter_map(|(measure, changes)| match measure {
            Measure::Objects(name) => Some((name.clone(), changes.clone())),
            Measure::References(_) => None,
        });
        named.collect()
    }

    /// The objects whose counts moved one way at every repeat, with each change. They become old,
    /// and those that fell are never freed.
    fn moving_counts<'py>(&mut self, py: Python<'py>) -> Vec<(Bound<'py, PyAny>, Vec<i64>)> {
        let young = self.heap(py).young;
        let mut moving = Vec::new();
        for (measure, changes) in self.trend.steady() {
            if let &Measure::References(object) = measure
                && (self.census.contains(object) || young.contains_key(&object))
            {
                if changes[0] < 0 {
                    self.census.adopt(py, vec![object]);
                    self.census.pin(object);
                }
                moving.push((object.bind(py), changes.clone()));
            }
        }
        moving
    }

    /// For each target, the references that all objects hold, and those that the objects made
    /// since `run` began hold.
    fn holdings(&mut self, py: Python<'_>, targets: Objects<'_>, run: u16) -> Vec<(i64, i64)> {
        let (heap, targets) = (self.heap(py), keys(&targets));
        let all = heap.references_to(&targets, |_| true);
        let new = heap.references_to(&targets, |block| block.is_some_and(|block| block.run >= run));
        all.into_iter().zip(new).collect()
    }

    /// The objects made since `run` began that `roots` do not lead to, the latest first, each with
    /// its type's name and the address of its block.
    fn survivors<'py>(
        &mut self,
        run: u16,
        roots: &Bound<'py, PyList>,
        barriers: Vec<Bound<'_, PyType>>,
    ) -> Vec<(String, Bound<'py, PyAny>, usize)> {
        let py = roots.py();
        object::clear_type_cache(py);
        let heap = self.heap(py);
        let barriers = keys(&barriers);
        let kept = heap.kept_by(&with_items(roots), &barriers).objects;
        let made =
            heap.young.iter().filter(|(object, block)| block.run >= run && !kept.contains(object));
        let mut made: Vec<_> = made.collect();
        made.sort_by_key(|(_, block)| std::cmp::Reverse(block.run));
        made.iter()
            .map(|(object, block)| (object.class().name(), object.bind(py), block.address))
            .collect()
    }

    /// For each target, the index of the nearest of `roots` that leads to it.
    fn nearest_roots(
        &mut self,
        py: Python<'_>,
        targets: Objects<'_>,
        roots: Objects<'_>,
    ) -> Vec<Option<usize>> {
        self.heap(py).nearest_roots(&keys(&targets), &keys(&roots))
    }
}

impl LeakWatch {
    fn heap<'py>(&mut self, py: Python<'py>) -> Heap<'_, 'py> {
        self.forget_resized(py);
        blocks::listen(py);
        Heap::now(py, &self.census)
    }

    /// Call this before any use of the census. The owner of an unfinished string, such as a
    /// `StringIO`, may move it and reset its count, whatever cushion it has.
    fn forget_resized(&mut self, py: Python<'_>) {
        for address in blocks::take_resized(py) {
            self.census.forget(Object::starting(address));
        }
    }
}

fn with_items(list: &Bound<'_, PyList>) -> Vec<Object> {
    list.iter().map(|item| Object::of(&item)).chain([Object::of(list)]).collect()
}

fn keys<T>(objects: &[Bound<'_, T>]) -> Vec<Object> {
    objects.iter().map(|object| Object::of(object.as_any())).collect()
}

/// The frames that tracemalloc has noted for a block, as files and lines, or `None`. Python 3.11's
/// `get_object_traceback` misses every instance that has a `__dict__`.
#[cfg(not(Py_3_12))]
#[pyfunction]
#[expect(unsafe_code, reason = "PyO3 does not declare this function")]
pub(crate) fn traceback_of_block(py: Python<'_>, address: usize) -> PyResult<Bound<'_, PyAny>> {
    #[cfg_attr(windows, link(name = "python311", kind = "raw-dylib"))]
    unsafe extern "C" {
        fn _PyTraceMalloc_GetTraceback(domain: u32, address: usize) -> *mut pyo3::ffi::PyObject;
    }
    // SAFETY: The address is only a key, and the result is a new reference or an error.
    unsafe { Bound::from_owned_ptr_or_err(py, _PyTraceMalloc_GetTraceback(0, address)) }
}
