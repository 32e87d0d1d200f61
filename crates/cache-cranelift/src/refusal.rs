//! Which functions need more from a compile than code and relocations, which is all a hit gives.

use cranelift_codegen::Context;
use cranelift_codegen::ir::{Function, Inst};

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
