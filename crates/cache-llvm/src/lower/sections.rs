//! Tables that are gathered in a section, and found through `__start_NAME` and `__stop_NAME`.
//!
//! Nothing names their rows, so LLJIT's linker would drop them, and leave both bounds null.

use std::ffi::CStr;

use crate::ir::Module;
use crate::object::Symbols;

/// Lists the rows in a variable that is exported, which keeps them.
pub(crate) fn keep(module: &Module<'_>, symbols: &Symbols) {
    let api = module.api;
    // SAFETY: Each value is a global variable of the module, and so a constant.
    unsafe {
        let mut rows = module.variables();
        rows.retain(|variable| {
            let section = (api.LLVMGetSection)(*variable);
            (api.LLVMIsDeclaration)(*variable) == 0
                && !section.is_null()
                && has_bounds(CStr::from_ptr(section).to_bytes())
        });
        if rows.is_empty() {
            return;
        }
        let (context, count) = (module.context.raw, rows.len() as u32);
        let list = (api.LLVMConstStructInContext)(context, rows.as_ptr(), count, 0);
        let kept = (api.LLVMAddGlobal)(module.raw, (api.LLVMTypeOf)(list), symbols.kept.as_ptr());
        (api.LLVMSetInitializer)(kept, list);
    }
}

/// Whether a linker defines `__start_` and `__stop_` symbols for the section: only if its name is a
/// C identifier.
fn has_bounds(section: &[u8]) -> bool {
    !section.is_empty() && section.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
}
