//! Which functions need more from a compile than code and relocations, which is all a hit gives.

use cranelift_codegen::Context;
use cranelift_codegen::ir::{Function, Inst};

pub(crate) const UNWIND_INFO: &str = "its module may want unwind information, which only a \
    compile gives; if it does not, call `CraneliftCache::without_unwind_info`";

/// Whether `M` is `JITModule`, or a box of or reference to one. It takes no unwind information.
///
/// Only the name can tell, since `M` need not be `'static`. Were Rust to spell it otherwise, the
/// function would be compiled.
pub(crate) fn is_jit_module<M: ?Sized>() -> bool {
    let mut name = std::any::type_name::<M>();
    while let Some(inner) = name.strip_prefix("&mut ").or(name.strip_prefix("alloc::boxed::Box<")) {
        name = inner;
    }
    name.trim_end_matches('>') == "cranelift_jit::backend::JITModule"
}

/// Why the function in `context` must be compiled every time, if it must.
pub(crate) fn reason(context: &Context) -> Option<&'static str> {
    let function = &context.func;
    let any = |test: fn(&Function, Inst) -> bool| {
        let blocks = function.layout.blocks();
        blocks.flat_map(|block| function.layout.block_insts(block)).any(|inst| test(function, inst))
    };

    if context.want_disasm {
        Some("its context asks for a disassembly")
    } else if any(has_handlers) {
        Some("it has exception handlers, whose table a module takes only from a compile")
    } else if any(|function, inst| function.dfg.user_stack_map_entries(inst).is_some()) {
        Some("it has stack maps, which only a compile gives")
    } else if function.dfg.ext_funcs.values().any(|callee| callee.patchable) {
        Some("it has patchable calls, whose places only a compile gives")
    } else if function.dfg.values_labels.is_some() || !function.debug_tags.is_empty() {
        Some("it has value labels or debug tags, whose places only a compile gives")
    } else {
        None
    }
}

fn has_handlers(function: &Function, inst: Inst) -> bool {
    let table = function.dfg.insts[inst].exception_table();
    let table = table.and_then(|table| function.dfg.exception_tables.get(table));
    table.is_some_and(|table| table.items().next().is_some())
}
