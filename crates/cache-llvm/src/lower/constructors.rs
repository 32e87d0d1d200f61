//! Static constructors and destructors, as functions that any linker can look up.
//!
//! Destructors work as in a shared library. Each is registered with the C library under the
//! object's own `__dso_handle`, so it runs once: when the object is stopped, or else at `exit`.

use std::ffi::CStr;

use crate::api::{Ref, kind, linkage};
use crate::ir::{Builder, Module};
use crate::object::Symbols;

const DEFAULT_PRIORITY: i64 = 65535;

/// What glibc links statically into each binary, since it passes on that binary's handle: the name,
/// the number of arguments, and the function that takes the handle after them.
const FORWARDED: [(&CStr, usize, &CStr); 2] =
    [(c"at_quick_exit", 1, c"__cxa_at_quick_exit"), (c"pthread_atfork", 3, c"__register_atfork")];

pub(crate) fn lower(module: &Module<'_>, symbols: &Symbols, has_glibc: bool) {
    let (api, builder) = (module.api, Builder::new(module));
    let null = builder.null();
    // SAFETY: Each value comes from the module, and each list holds pointers to functions.
    unsafe {
        let constructors = take_list(module, c"llvm.global_ctors", constructor_order);
        let destructors = take_list(module, c"llvm.global_dtors", destructor_order);
        let imported = |name: &CStr| {
            Some((api.LLVMGetNamedFunction)(module.raw, name.as_ptr()))
                .filter(|function| !function.is_null() && (api.LLVMIsDeclaration)(*function) != 0)
        };
        let declared = [(c"__cxa_atexit", 3), (c"atexit", 1)]
            .into_iter()
            .filter_map(|(name, arity)| Some((imported(name)?, arity)))
            .collect::<Vec<_>>();
        let handle = define_handle(&builder);
        let register = (!declared.is_empty() || !destructors.is_empty())
            .then(|| define_register(&builder, handle));
        for (declaration, arity) in declared {
            register.inspect(|register| {
                redirect(&builder, declaration, arity, |given| {
                    let argument = given.get(1).copied().unwrap_or(null);
                    builder.call(*register, builder.int, &[given[0], argument])
                });
            });
        }
        let mut uses_handle = register.is_some();
        for (name, arity, real) in FORWARDED {
            if has_glibc && let Some(declaration) = imported(name) {
                redirect(&builder, declaration, arity, |given| {
                    builder.call_named(real, builder.int, &[given, &[handle]].concat())
                });
                uses_handle = true;
            }
        }

        let start_with = builder.define(&symbols.start_with, builder.void, 3);
        // Registered first, they run last, and in reverse.
        for destructor in destructors {
            register
                .inspect(|register| _ = builder.call(*register, builder.int, &[destructor, null]));
        }
        // The C library passes `argc`, `argv` and `envp`, which some constructors look at.
        let arguments = [0, 1, 2].map(|index| (api.LLVMGetParam)(start_with, index));
        for constructor in constructors {
            builder.call(constructor, builder.void, &arguments);
        }
        (api.LLVMBuildRetVoid)(builder.handle.raw);

        let empty = define_zero(module, builder.pointer, c"jitkit.empty");
        builder.define(&symbols.start, builder.void, 0);
        builder.call(start_with, builder.void, &[null, empty, empty]);
        (api.LLVMBuildRetVoid)(builder.handle.raw);

        builder.define(&symbols.stop, builder.void, 0);
        if uses_handle {
            builder.call_named(c"__cxa_finalize", builder.void, &[handle]);
        }
        (api.LLVMBuildRetVoid)(builder.handle.raw);
    }
}

/// Where a linker puts a section's functions: at which priority, and whether in reverse.
type RunOrder = (i64, bool);

fn constructor_order(section: &str) -> Option<RunOrder> {
    if section == ".preinit_array" {
        Some((-1, false))
    } else {
        run_order(section, ".init_array", ".ctors")
    }
}

fn destructor_order(section: &str) -> Option<RunOrder> {
    run_order(section, ".fini_array", ".dtors")
}

/// `legacy` sections (`.ctors` and `.dtors`) run backwards, and their priorities count down from
/// 65535.
fn run_order(section: &str, array: &str, legacy: &str) -> Option<RunOrder> {
    let number = |name| match section.strip_prefix(name)? {
        "" => Some(None),
        rest => Some(rest.strip_prefix('.')?.parse::<u16>().ok().map(i64::from)),
    };
    (number(array).map(|priority| (priority.unwrap_or(DEFAULT_PRIORITY), false)))
        .or_else(|| Some((DEFAULT_PRIORITY - number(legacy)?.unwrap_or(0), true)))
}

/// Removes the functions that are listed in `list`, or in a section, and orders them by priority.
unsafe fn take_list(
    module: &Module<'_>,
    list: &CStr,
    run_order: fn(&str) -> Option<RunOrder>,
) -> Vec<Ref> {
    let (api, mut found) = (module.api, Vec::new());
    // SAFETY: The verifier has checked the list's type. A constant that is zero has no operands.
    unsafe {
        let parts = |constant| match (api.LLVMGetValueKind)(constant) {
            kind::CONSTANT_ARRAY | kind::CONSTANT_STRUCT => module.operands(constant),
            _ => vec![constant],
        };
        for variable in module.variables() {
            let (value, section) =
                ((api.LLVMGetInitializer)(variable), (api.LLVMGetSection)(variable));
            if value.is_null() {
                continue;
            }
            if module.name(variable) == list.to_bytes() {
                for entry in parts(value) {
                    if let [priority, function, ..] = parts(entry)[..] {
                        let priority = (api.LLVMConstIntGetZExtValue)(priority);
                        found.push((priority.cast_signed(), function));
                    }
                }
                (api.LLVMDeleteGlobal)(variable);
            } else if !section.is_null()
                && let Some((priority, is_reversed)) =
                    run_order(&CStr::from_ptr(section).to_string_lossy())
            {
                let mut functions = parts(value);
                if is_reversed {
                    functions.reverse();
                }
                found.extend(functions.into_iter().map(|function| (priority, function)));
                (api.LLVMSetSection)(variable, c"".as_ptr());
            }
        }
        found.retain(|(_, function)| (api.LLVMIsNull)(*function) == 0);
    }
    found.sort_by_key(|(priority, _)| *priority);
    found.into_iter().map(|(_, function)| function).collect()
}

/// A byte whose address stands for this object. It takes the place of an imported `__dso_handle`.
unsafe fn define_handle(builder: &Builder<'_>) -> Ref {
    let (api, module) = (builder.module.api, builder.module);
    // SAFETY: The replacement is cast to the type of what it replaces.
    unsafe {
        let byte = (api.LLVMIntTypeInContext)(module.context.raw, 8);
        let handle = define_zero(module, byte, c"jitkit.handle");
        let imported = (api.LLVMGetNamedGlobal)(module.raw, c"__dso_handle".as_ptr());
        if !imported.is_null() && (api.LLVMIsDeclaration)(imported) != 0 {
            replace(module, imported, handle);
            (api.LLVMDeleteGlobal)(imported);
        }
        handle
    }
}

/// A variable that no other module sees.
unsafe fn define_zero(module: &Module<'_>, of_type: Ref, name: &CStr) -> Ref {
    let api = module.api;
    // SAFETY: The caller passes a type of this module.
    unsafe {
        let variable = (api.LLVMAddGlobal)(module.raw, of_type, name.as_ptr());
        (api.LLVMSetInitializer)(variable, (api.LLVMConstNull)(of_type));
        (api.LLVMSetLinkage)(variable, linkage::INTERNAL);
        variable
    }
}

/// `int register(function, argument)`, which calls the C library's `__cxa_atexit`.
unsafe fn define_register(builder: &Builder<'_>, handle: Ref) -> Ref {
    let (api, raw) = (builder.module.api, builder.handle.raw);
    // SAFETY: The function has the two parameters that are read.
    unsafe {
        let register = builder.define_internal(c"jitkit.atexit", builder.int, 2);
        // Linking by name would find LLJIT's own, whose list the C API cannot run.
        let real = builder.find_in_process(c"__cxa_atexit");
        let [function, argument] = [0, 1].map(|index| (api.LLVMGetParam)(register, index));
        (api.LLVMBuildRet)(raw, builder.call(real, builder.int, &[function, argument, handle]));
        register
    }
}

/// Replaces a `declaration` by a function that returns what `body` makes of its parameters.
unsafe fn redirect(
    builder: &Builder<'_>,
    declaration: Ref,
    arity: usize,
    body: impl FnOnce(&[Ref]) -> Ref,
) {
    let api = builder.module.api;
    // SAFETY: Only parameters that exist are read, and the declaration has no uses when it goes.
    unsafe {
        let stand_in = builder.define_internal(c"jitkit.register", builder.int, arity);
        let given = Vec::from_iter((0..).take(arity).map(|at| (api.LLVMGetParam)(stand_in, at)));
        (api.LLVMBuildRet)(builder.handle.raw, body(&given));
        replace(builder.module, declaration, stand_in);
        (api.LLVMDeleteFunction)(declaration);
    }
}

unsafe fn replace(module: &Module<'_>, old: Ref, new: Ref) {
    let api = module.api;
    // SAFETY: Both are global values, and so constant pointers.
    unsafe {
        (api.LLVMReplaceAllUsesWith)(old, (api.LLVMConstPointerCast)(new, (api.LLVMTypeOf)(old)))
    }
}
