//! Hearing of calls and lines: from `sys.monitoring` where there is one, else a trace function.

pub(crate) mod greenlets;
pub(crate) mod monitoring;
pub(crate) mod newcomers;
#[cfg(not(Py_3_12))]
pub(crate) mod tracing;
