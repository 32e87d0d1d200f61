//! Names that mean the same in every process, for the things a function refers to.

use std::fmt;

use cranelift_codegen::ir::{Function, KnownSymbol, LibCall, UserExternalNameRef};
use cranelift_module::{
    DataId, FuncId, FunctionDeclaration, ModuleDeclarations, ModuleRelocTarget,
};

// How `Module` turns its two kinds of id into a `UserExternalName`.
const FUNCTION_NAMESPACE: u32 = 0;
const DATA_NAMESPACE: u32 = 1;

/// A relocation's target, written in a code library as `kind:name`.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub(crate) enum Symbol<'a> {
    Function(&'a str),
    Data(&'a str),
    /// A declaration with no name, known by its place in the function's own table of references.
    /// The code depends on nothing else about it, so it serves whatever has that place next time.
    Anonymous(UserExternalNameRef),
    LibCall(LibCall),
    Known(KnownSymbol),
    /// An offset in the function itself.
    Label(u32),
}

impl<'a> Symbol<'a> {
    /// The symbol for an entry in `function`'s table of references, if there is that entry.
    pub(crate) fn of_reference(
        reference: UserExternalNameRef,
        function: &Function,
        declarations: &'a ModuleDeclarations,
    ) -> Option<Self> {
        let user = function.params.user_named_funcs().get(reference)?;
        let named = match user.namespace {
            FUNCTION_NAMESPACE => function_declaration(declarations, FuncId::from_u32(user.index))
                .and_then(|function| function.name.as_deref().map(Self::Function)),
            DATA_NAMESPACE if (user.index as usize) < count(declarations.get_data_objects()) => {
                let data = declarations.get_data_decl(DataId::from_u32(user.index));
                data.name.as_deref().map(Self::Data)
            }
            _ => None,
        };
        Some(named.unwrap_or(Self::Anonymous(reference)))
    }

    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        Some(match text.split_once(':')? {
            ("function", name) => Self::Function(name),
            ("data", name) => Self::Data(name),
            ("anonymous", place) => {
                let place = place.parse().ok().filter(|place| *place != u32::MAX)?;
                Self::Anonymous(UserExternalNameRef::from_u32(place))
            }
            ("libcall", name) => Self::LibCall(name.parse().ok()?),
            ("known", name) => Self::Known(name.parse().ok()?),
            ("label", offset) => Self::Label(offset.parse().ok()?),
            _ => return None,
        })
    }

    /// What the symbol stands for in this process, as seen from `function`, whose id is `id`.
    pub(crate) fn resolve(
        self,
        id: FuncId,
        function: &Function,
        declarations: &ModuleDeclarations,
    ) -> Option<ModuleRelocTarget> {
        Some(match self {
            Self::Function(name) | Self::Data(name) => declarations.get_name(name)?.into(),
            Self::Anonymous(reference) => {
                let user = function.params.user_named_funcs().get(reference)?;
                ModuleRelocTarget::user(user.namespace, user.index)
            }
            Self::LibCall(libcall) => ModuleRelocTarget::LibCall(libcall),
            Self::Known(known) => ModuleRelocTarget::KnownSymbol(known),
            Self::Label(offset) => ModuleRelocTarget::FunctionOffset(id, offset),
        })
    }
}

impl fmt::Display for Symbol<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Function(name) => write!(f, "function:{name}"),
            Self::Data(name) => write!(f, "data:{name}"),
            Self::Anonymous(reference) => write!(f, "anonymous:{}", reference.as_u32()),
            Self::LibCall(libcall) => write!(f, "libcall:{libcall}"),
            Self::Known(known) => write!(f, "known:{known}"),
            Self::Label(offset) => write!(f, "label:{offset}"),
        }
    }
}

/// `get_function_decl`, without its panic on an id that the module never gave out.
pub(crate) fn function_declaration(
    declarations: &ModuleDeclarations,
    id: FuncId,
) -> Option<&FunctionDeclaration> {
    let declared = (id.as_u32() as usize) < count(declarations.get_functions());
    declared.then(|| declarations.get_function_decl(id))
}

/// These iterators know their length but do not say so in their type, and `count` would walk them.
fn count(declarations: impl Iterator) -> usize {
    declarations.size_hint().0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_symbol_is_read_as_written() {
        let libcalls = LibCall::all_libcalls().iter().copied().map(Symbol::LibCall);
        let others = [
            Symbol::Function("anonymous:0"),
            Symbol::Data("std::io::STDOUT"),
            Symbol::Anonymous(UserExternalNameRef::from_u32(3)),
            Symbol::Known(KnownSymbol::ElfGlobalOffsetTable),
            Symbol::Known(KnownSymbol::CoffTlsIndex),
            Symbol::Label(12),
        ];
        for symbol in libcalls.chain(others) {
            assert_eq!(Symbol::parse(&symbol.to_string()), Some(symbol));
        }
    }
}
