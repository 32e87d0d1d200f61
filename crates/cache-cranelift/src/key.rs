//! All that decides a function's machine code, as the named inputs of its key.
//!
//! The function itself enters through its stencil's `Hash`, which Cranelift's own incremental cache
//! relies on too. **Check these again when Cranelift is upgraded:**
//!
//! - `Hash` is derived throughout, except that it skips the layout's sequence numbers, the list
//!   pool's free lists, and the maps that deduplicate memory flags and alias regions. All of those
//!   are bookkeeping, which no instruction's encoding depends on.
//! - Float immediates are held as bits, so `0.0`, `-0.0` and each NaN differ.
//! - It covers what has been removed from the layout or freed in a pool. Equal functions with
//!   different histories may miss each other, but unequal ones cannot hit.
//! - Code generation reads nothing of the function outside its stencil, bar the base of its source
//!   locations, which shifts only a table that is not cached.

use cranelift_codegen::Context;
use cranelift_codegen::entity::EntityRef;
use cranelift_codegen::ir::{Function, Inst};
use cranelift_codegen::isa::TargetIsa;
use cranelift_module::ModuleDeclarations;
use jitkit_cache_core::{Fingerprint, Inputs, Value};

use crate::hash_bytes::HashBytes;
use crate::symbol::Symbol;

/// Raise this when a fix here makes the entries written so far suspect.
const ADAPTER_REVISION: &str = "1";

/// A little more than a typical instruction hashes to, so that the buffer seldom grows.
const BYTES_PER_INSTRUCTION: usize = 96;

pub(crate) fn inputs(
    isa: &dyn TargetIsa,
    declarations: &ModuleDeclarations,
    context: &Context,
    revision: &str,
) -> Inputs {
    let function = &context.func;
    Inputs::new()
        .signature(function.signature.to_string())
        .target(target(isa))
        .compiler_version(cranelift_codegen::VERSION)
        .flags(flags(isa, context))
        .code(code(function))
        .with("references", references(function, declarations))
        .shown("adapter_revision", ADAPTER_REVISION)
        .with("revision", revision)
}

fn target(isa: &dyn TargetIsa) -> Value {
    let triple = isa.triple().to_string();
    let target = (isa.name(), &triple, isa.isa_flags_hash_key());
    Value::labelled(HashBytes::of(&target).fingerprint(), &triple)
}

fn flags(isa: &dyn TargetIsa, context: &Context) -> Fingerprint {
    // A caller that wants a disassembly must not be served the entry of one that did not.
    HashBytes::of(&(isa.flags().hash_key(), context.want_disasm)).fingerprint()
}

fn code(function: &Function) -> Fingerprint {
    let mut bytes = HashBytes::with_capacity(function.dfg.num_insts() * BYTES_PER_INSTRUCTION);
    bytes.push(&function.stencil);
    bytes.fingerprint()
}

/// The stencil refers to callees and data by their index in a table. This fingerprints their names.
fn references(function: &Function, declarations: &ModuleDeclarations) -> Fingerprint {
    let mut bytes = HashBytes::with_capacity(0);
    for reference in function.params.user_named_funcs().keys() {
        bytes.push(&Symbol::of_reference(reference, function, declarations));
    }
    bytes.fingerprint()
}

/// Drops exception tables that no instruction uses.
///
/// `Context::clear` leaves them behind, which would make a function's key depend on what its
/// context compiled earlier.
pub(crate) fn forget_stale_tables(function: &mut Function) {
    let dfg = &mut function.dfg;
    let uses_table = |index| dfg.insts[Inst::new(index)].exception_table().is_some();
    if !dfg.exception_tables.is_empty() && !(0..dfg.num_insts()).any(uses_table) {
        dfg.exception_tables.clear();
    }
}
