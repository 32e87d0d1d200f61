//! Turns compiled code into a code library, and links a library back into a module's terms.

use cranelift_codegen::ir::{ExternalName, Function};
use cranelift_codegen::{CodegenError, Context, FinalizedRelocTarget};
use cranelift_module::{FuncId, ModuleDeclarations, ModuleError, ModuleReloc};
use jitkit_cache_codelib::{CodeLibrary, Relocation};

use crate::reloc_kind;
use crate::symbol::Symbol;

/// The symbol that a library defines at the function's first instruction.
const ENTRY: &str = "entry";

/// The code that `context` has just compiled.
pub(crate) fn from_compiled(
    context: &Context,
    declarations: &ModuleDeclarations,
) -> Result<CodeLibrary, ModuleError> {
    let compiled = context.compiled_code().ok_or_else(|| invalid("the module kept no code"))?;
    let buffer = &compiled.buffer;
    let mut library = CodeLibrary::new(buffer.data(), buffer.alignment.into()).map_err(invalid)?;
    library.add_symbol(ENTRY, 0).map_err(invalid)?;

    for reloc in buffer.relocs() {
        let target = symbol(&reloc.target, &context.func, declarations)?.to_string();
        let kind = reloc_kind::name(reloc.kind);
        let relocation = Relocation::new(reloc.offset.into(), kind, target, reloc.addend);
        library.add_relocation(relocation).map_err(invalid)?;
    }
    Ok(library)
}

fn symbol<'a>(
    target: &FinalizedRelocTarget,
    function: &Function,
    declarations: &'a ModuleDeclarations,
) -> Result<Symbol<'a>, ModuleError> {
    let name = match target {
        FinalizedRelocTarget::Func(offset) => return Ok(Symbol::Label(*offset)),
        FinalizedRelocTarget::ExternalName(name) => name,
    };
    let symbol = match name {
        ExternalName::User(reference) => Symbol::of_reference(*reference, function, declarations),
        ExternalName::LibCall(libcall) => Some(Symbol::LibCall(*libcall)),
        ExternalName::KnownSymbol(known) => Some(Symbol::Known(*known)),
        // No module can link a `%name`: `Module::define_function` panics on one.
        ExternalName::TestCase(_) => None,
    };
    symbol.ok_or_else(|| ModuleError::Undeclared(name.display(None).to_string()))
}

/// For output that breaks a rule which Cranelift and `Module` promise to keep.
pub(crate) fn invalid(error: impl ToString) -> ModuleError {
    CodegenError::Unsupported(error.to_string()).into()
}

/// The library's relocations with this process's ids, or which of them means nothing here.
pub(crate) fn link(
    library: &CodeLibrary,
    id: FuncId,
    function: &Function,
    declarations: &ModuleDeclarations,
) -> Result<Vec<ModuleReloc>, String> {
    let link_one = |relocation: &Relocation| {
        Some(ModuleReloc {
            offset: relocation.offset.try_into().ok()?,
            kind: reloc_kind::parse(&relocation.kind)?,
            name: Symbol::parse(&relocation.target)?.resolve(id, function, declarations)?,
            addend: relocation.addend,
        })
    };
    let unknown = |reloc: &Relocation| format!("cannot link {} to {}", reloc.kind, reloc.target);
    library
        .relocations()
        .iter()
        .map(|reloc| link_one(reloc).ok_or_else(|| unknown(reloc)))
        .collect()
}
