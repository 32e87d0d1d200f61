//! Static constructors and destructors, as two functions that any linker can look up.
//!
//! Destructors work as in a shared library. Each is registered with the C library under the
//! object's own `__dso_handle`, so it runs once: when the object is stopped, or else at `exit`.

use std::ffi::CStr;

use crate::api::{Ref, kind, linkage};
use crate::ir::{Builder, Module};
use crate::object::Symbols;

const DEFAULT_PRIORITY: u64 = 65535;

pub(crate) fn lower(module: &Module<'_>, symbols: &Symbols) {
    let (api, builder) = (module.api, Builder::new(module));
    let null = builder.null();
    // SAFETY: Each value comes from the module, and each list holds pointers to functions.
    unsafe {
        let constructors = take_list(module, c"llvm.global_ctors", ".init_array");
        let destructors = take_list(module, c"llvm.global_dtors", ".fini_array");
        let declared = [(c"__cxa_atexit", 3), (c"atexit", 1)]
            .map(|(name, arity)| ((api.LLVMGetNamedFunction)(module.raw, name.as_ptr()), arity))
            .into_iter()
            .filter(|(it, _)| !it.is_null() && (api.LLVMIsDeclaration)(*it) != 0)
            .collect::<Vec<_>>();
        let handle = define_handle(&builder);
        let register = (!declared.is_empty() || !destructors.is_empty())
            .then(|| define_register(&builder, handle));
        for (declaration, arity) in declared {
            register.inspect(|register| redirect(&builder, declaration, arity, *register));
        }

        builder.define(&symbols.start, builder.void, 0);
        // Registered first, they run last, and in reverse.
        for destructor in destructors {
            register.inspect(|it| _ = builder.call(*it, builder.int, &[destructor, null]));
        }
        for constructor in constructors {
            // The C library passes `argc`, `argv` and `envp`, which some constructors look at.
            builder.call(constructor, builder.void, &[null; 3]);
        }
        (api.LLVMBuildRetVoid)(builder.handle.raw);

        builder.define(&symbols.stop, builder.void, 0);
        if register.is_some() {
            builder.call_named(c"__cxa_finalize", builder.void, &[handle]);
        }
        (api.LLVMBuildRetVoid)(builder.handle.raw);
    }
}

/// Removes the functions that are listed in `list`, or in a `section`, and orders them by priority.
unsafe fn take_list(module: &Module<'_>, list: &CStr, section: &str) -> Vec<Ref> {
    let (api, mut found) = (module.api, Vec::new());
    // SAFETY: The verifier has checked the list's type. A constant that is zero has no operands.
    unsafe {
        let parts = |constant| match (api.LLVMGetValueKind)(constant) {
            kind::CONSTANT_ARRAY | kind::CONSTANT_STRUCT => module.operands(constant),
            _ => vec![constant],
        };
        for variable in module.variables() {
            let (value, placed) =
                ((api.LLVMGetInitializer)(variable), (api.LLVMGetSection)(variable));
            if value.is_null() {
                continue;
            }
            if module.name(variable) == list.to_bytes() {
                for entry in parts(value) {
                    if let [priority, function, ..] = parts(entry)[..] {
                        found.push(((api.LLVMConstIntGetZExtValue)(priority), function));
                    }
                }
                (api.LLVMDeleteGlobal)(variable);
            } else if !placed.is_null()
                && let Some(rest) = CStr::from_ptr(placed).to_string_lossy().strip_prefix(section)
            {
                let priority = rest.trim_start_matches('.').parse().unwrap_or(DEFAULT_PRIORITY);
                found.extend(parts(value).into_iter().map(|function| (priority, function)));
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
        let handle = (api.LLVMAddGlobal)(module.raw, byte, c"jitkit.handle".as_ptr());
        (api.LLVMSetInitializer)(handle, (api.LLVMConstNull)(byte));
        (api.LLVMSetLinkage)(handle, linkage::INTERNAL);
        let imported = (api.LLVMGetNamedGlobal)(module.raw, c"__dso_handle".as_ptr());
        if !imported.is_null() && (api.LLVMIsDeclaration)(imported) != 0 {
            replace(module, imported, handle);
            (api.LLVMDeleteGlobal)(imported);
        }
        handle
    }
}

/// `int register(function, argument)`, which calls the C library's `__cxa_atexit`.
unsafe fn define_register(builder: &Builder<'_>, handle: Ref) -> Ref {
    let (api, raw) = (builder.module.api, builder.handle.raw);
    // SAFETY: The function has the two parameters that are read.
    unsafe {
        let register = builder.define_internal(c"jitkit.atexit", builder.int, 2);
        // Linking by name would find LLJIT's own, whose list the C API cannot run.
        let name = (api.LLVMBuildGlobalString)(raw, c"__cxa_atexit".as_ptr(), c"".as_ptr());
        let real = builder.call_named(c"dlsym", builder.pointer, &[builder.null(), name]);
        let [function, argument] = [0, 1].map(|index| (api.LLVMGetParam)(register, index));
        (api.LLVMBuildRet)(raw, builder.call(real, builder.int, &[function, argument, handle]));
        register
    }
}

/// Replaces the `declaration` of `atexit` or `__cxa_atexit` by a call of `register`.
unsafe fn redirect(builder: &Builder<'_>, declaration: Ref, arity: usize, register: Ref) {
    let api = builder.module.api;
    // SAFETY: Only parameters that exist are read, and the declaration has no uses when it goes.
    unsafe {
        let stand_in = builder.define_internal(c"jitkit.atexit", builder.int, arity);
        let argument = if arity > 1 { (api.LLVMGetParam)(stand_in, 1) } else { builder.null() };
        let arguments = [(api.LLVMGetParam)(stand_in, 0), argument];
        (api.LLVMBuildRet)(builder.handle.raw, builder.call(register, builder.int, &arguments));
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
