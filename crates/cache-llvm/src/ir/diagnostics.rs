//! Catching a context's errors. Left to itself, LLVM prints the first one and exits.

use std::cell::RefCell;
use std::io::{self, Write};
use std::rc::Rc;

use crate::api::{Api, Handler, Ref};

const ERROR: i32 = 0;
const WARNING: i32 = 1;

/// A context's diagnostic handler, until it is dropped.
pub(super) struct Diagnostics<'a> {
    sink: Rc<Sink<'a>>,
    context: Ref,
    earlier: (Handler, Ref),
}

struct Sink<'a> {
    api: &'a Api,
    errors: RefCell<Vec<String>>,
}

impl<'a> Diagnostics<'a> {
    /// # Safety
    ///
    /// `context` outlives the result, and no other thread uses it.
    pub(super) unsafe fn catch(api: &'a Api, context: Ref) -> Self {
        let sink = Rc::new(Sink { api, errors: RefCell::default() });
        // SAFETY: The handler is removed before the sink is freed.
        let earlier = unsafe {
            let handler = (api.LLVMContextGetDiagnosticHandler)(context);
            let earlier = (handler, (api.LLVMContextGetDiagnosticContext)(context));
            (api.LLVMContextSetDiagnosticHandler)(context, Some(handle), Rc::as_ptr(&sink) as Ref);
            earlier
        };
        Self { sink, context, earlier }
    }

    /// The errors so far, if there are any.
    pub(super) fn check(&self) -> Result<(), String> {
        let errors = self.sink.errors.take();
        if errors.is_empty() { Ok(()) } else { Err(errors.join("\n")) }
    }
}

impl Drop for Diagnostics<'_> {
    fn drop(&mut self) {
        let (handler, data) = self.earlier;
        // SAFETY: `catch` demands that the context is still there.
        unsafe { (self.sink.api.LLVMContextSetDiagnosticHandler)(self.context, handler, data) }
    }
}

unsafe extern "C" fn handle(diagnostic: Ref, sink: Ref) {
    // SAFETY: LLVM passes a diagnostic, and the sink that `catch` gave it.
    unsafe {
        let Sink { api, errors } = &*sink.cast::<Sink<'_>>();
        let text = || api.take_message((api.LLVMGetDiagInfoDescription)(diagnostic));
        match (api.LLVMGetDiagInfoSeverity)(diagnostic) {
            ERROR => errors.borrow_mut().push(text()),
            // As LLVM itself does.
            WARNING => _ = writeln!(io::stderr(), "warning: {}", text()),
            _ => {}
        }
    }
}
