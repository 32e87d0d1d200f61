//! Thread-local variables, as emulated TLS.
//!
//! LLJIT cannot link native TLS. For its own modules it sets `EmulatedTLS`, which the C API has no
//! switch for. So this does the same in IR, with the same symbols: the variable `x` becomes the
//! control block `__emutls_v.x`, and its address `__emutls_get_address(&__emutls_v.x)`.

use std::collections::HashMap;
use std::ffi::CStr;
use std::ptr;

use crate::Error;
use crate::api::{Ref, kind, linkage, opcode};
use crate::ir::{Builder, Module};

/// Native variables of libstdc++, which its headers set for `std::call_once`, and so for each future.
const NATIVE: [&CStr; 2] = [c"_ZSt11__once_call", c"_ZSt15__once_callable"];

/// Where a thread gets a variable's address.
#[derive(Clone, Copy)]
enum AddressSource {
    /// From this control block.
    Emulated(Ref),
    /// From `dlsym`, which gives the calling thread's copy of the variable with this name.
    Native(&'static CStr),
}

pub(crate) fn lower(module: &Module<'_>) -> Result<(), Error> {
    let (api, builder) = (module.api, Builder::new(module));
    // SAFETY: Each value comes from the module, and aliases and variables are global values.
    unsafe {
        let is_thread_local = |global: &Ref| (api.LLVMIsThreadLocal)(*global) != 0;
        if let Some(alias) = module.aliases().into_iter().find(is_thread_local) {
            let name = String::from_utf8_lossy(&module.name(alias)).into_owned();
            return Err(Error::Module(format!("emulated TLS cannot express the alias {name}")));
        }
        let sources: HashMap<_, _> = (module.variables().into_iter().filter(is_thread_local))
            .map(|variable| (variable, address_source(&builder, variable)))
            .collect();
        if sources.is_empty() {
            return Ok(());
        }
        for function in module.functions() {
            Rewriter { builder: &builder, sources: &sources, done: HashMap::new() }
                .rewrite(function)?;
        }
    }
    Ok(())
}

unsafe fn address_source(builder: &Builder<'_>, variable: Ref) -> AddressSource {
    let (api, module) = (builder.module.api, builder.module);
    // SAFETY: The caller passes a global variable.
    unsafe {
        let name = module.name(variable);
        match NATIVE.into_iter().find(|native| native.to_bytes() == name) {
            Some(name) if (api.LLVMIsDeclaration)(variable) != 0 => AddressSource::Native(name),
            _ => AddressSource::Emulated(define_control(builder, variable)),
        }
    }
}

/// Adds `{size, alignment, null, template}`. The variable itself stays, as the template.
unsafe fn define_control(builder: &Builder<'_>, variable: Ref) -> Ref {
    let (api, module) = (builder.module.api, builder.module);
    // SAFETY: The caller passes a global variable. Only a definition is asked for its size.
    unsafe {
        let is_defined = (api.LLVMIsDeclaration)(variable) == 0;
        let layout = (api.LLVMGetModuleDataLayout)(module.raw);
        let word = (api.LLVMIntPtrTypeInContext)(module.context.raw, layout);
        let mut fields = [word, word, builder.pointer, builder.pointer]
            .map(|of_type| (api.LLVMConstNull)(of_type));
        (api.LLVMSetThreadLocal)(variable, 0);
        if is_defined {
            let size = (api.LLVMABISizeOfType)(layout, (api.LLVMGlobalGetValueType)(variable));
            let alignment = (api.LLVMPreferredAlignmentOfGlobal)(layout, variable);
            fields[0] = (api.LLVMConstInt)(word, size, 0);
            fields[1] = (api.LLVMConstInt)(word, alignment.into(), 0);
            fields[3] = (api.LLVMConstPointerCast)(variable, builder.pointer);
        }
        let value = (api.LLVMConstStructInContext)(module.context.raw, fields.as_ptr(), 4, 0);
        let control = (api.LLVMAddGlobal)(module.raw, (api.LLVMTypeOf)(value), c"".as_ptr());
        let name = module.name(variable);
        module.rename(control, &[b"__emutls_v.", &name[..]].concat());
        module.rename(variable, &[b"__emutls_t.", &name[..]].concat());
        let shared = match (api.LLVMGetLinkage)(variable) {
            linkage::COMMON => linkage::WEAK,
            other => other,
        };
        (api.LLVMSetLinkage)(control, shared);
        (api.LLVMSetVisibility)(control, (api.LLVMGetVisibility)(variable));
        // Debug information would show the template as the variable.
        (api.LLVMGlobalClearMetadata)(variable);
        if is_defined {
            (api.LLVMSetInitializer)(control, value);
            (api.LLVMSetComdat)(variable, ptr::null_mut());
            (api.LLVMSetSection)(variable, c"".as_ptr());
            (api.LLVMSetLinkage)(variable, linkage::INTERNAL);
        } else {
            // The printer would name a hidden or weak declaration, though nothing uses it.
            (api.LLVMSetLinkage)(variable, linkage::EXTERNAL);
            (api.LLVMSetVisibility)(variable, 0);
        }
        control
    }
}

/// Rewrites one function. All addresses are computed at its entry, which dominates each use.
struct Rewriter<'a> {
    builder: &'a Builder<'a>,
    sources: &'a HashMap<Ref, AddressSource>,
    /// What each constant has become. That is itself, unless it names a thread-local variable.
    done: HashMap<Ref, Ref>,
}

impl Rewriter<'_> {
    unsafe fn rewrite(&mut self, function: Ref) -> Result<(), Error> {
        let (api, module) = (self.builder.module.api, self.builder.module);
        // SAFETY: An operand is replaced by a value of its type, and a call goes after its last use.
        unsafe {
            let instructions = module.instructions(function);
            let Some(first) = instructions.first() else { return Ok(()) };
            let entry = (api.LLVMGetFirstBasicBlock)(function);
            (api.LLVMPositionBuilder)(self.builder.handle.raw, entry, *first);
            let mut address_calls = Vec::new();
            for instruction in instructions {
                let operands = module.operands(instruction);
                for (index, operand) in (0..).zip(&operands) {
                    let new = self.expand(*operand)?;
                    if new != *operand {
                        (api.LLVMSetOperand)(instruction, index, new);
                    }
                }
                // From LLVM 16, each access goes through this intrinsic.
                if let [_, callee] = operands[..]
                    && (api.LLVMGetValueKind)(callee) == kind::FUNCTION
                    && module.name(callee).starts_with(b"llvm.threadlocal.address")
                {
                    address_calls.push(instruction);
                }
            }
            for call in address_calls {
                (api.LLVMReplaceAllUsesWith)(call, (api.LLVMGetOperand)(call, 0));
                (api.LLVMInstructionEraseFromParent)(call);
            }
        }
        Ok(())
    }

    unsafe fn expand(&mut self, value: Ref) -> Result<Ref, Error> {
        if let Some(done) = self.done.get(&value) {
            return Ok(*done);
        }
        let (builder, api) = (self.builder, self.builder.module.api);
        // SAFETY: Only the kinds of constant that have operands are asked for them.
        let new = unsafe {
            match ((api.LLVMGetValueKind)(value), self.sources.get(&value)) {
                (kind::GLOBAL_VARIABLE, Some(source)) => {
                    let address = match *source {
                        AddressSource::Emulated(control) => {
                            builder.call_named(c"__emutls_get_address", builder.pointer, &[control])
                        }
                        AddressSource::Native(name) => builder.find_in_process(name),
                    };
                    builder.cast(address, (api.LLVMTypeOf)(value))
                }
                (kind::CONSTANT_EXPRESSION..=kind::CONSTANT_VECTOR, _) => {
                    let old = builder.module.operands(value);
                    let new = old
                        .iter()
                        .map(|operand| self.expand(*operand))
                        .collect::<Result<Vec<_>, _>>()?;
                    if new == old { value } else { self.rebuild(value, &new)? }
                }
                _ => return Ok(value),
            }
        };
        self.done.insert(value, new);
        Ok(new)
    }

    /// Instructions that compute `constant` from other operands.
    unsafe fn rebuild(&self, constant: Ref, operands: &[Ref]) -> Result<Ref, Error> {
        let (api, raw, name) = (self.builder.module.api, self.builder.handle.raw, c"".as_ptr());
        // SAFETY: Each operand has the type of the one that it replaces.
        unsafe {
            let (kind, own_type) = ((api.LLVMGetValueKind)(constant), (api.LLVMTypeOf)(constant));
            if kind != kind::CONSTANT_EXPRESSION {
                let insert = |whole, (index, part): (u32, &Ref)| match kind {
                    kind::CONSTANT_VECTOR => {
                        let index = (api.LLVMConstInt)(self.builder.int, index.into(), 0);
                        (api.LLVMBuildInsertElement)(raw, whole, *part, index, name)
                    }
                    _ => (api.LLVMBuildInsertValue)(raw, whole, *part, index, name),
                };
                return Ok((0..).zip(operands).fold((api.LLVMConstNull)(own_type), insert));
            }
            Ok(match ((api.LLVMGetConstOpcode)(constant), operands) {
                (opcode::GET_ELEMENT_POINTER, [base, indices @ ..]) => {
                    let element = (api.LLVMGetGEPSourceElementType)(constant);
                    let (start, count) = (indices.as_ptr(), indices.len() as u32);
                    (api.LLVMBuildGEP2)(raw, element, *base, start, count, name)
                }
                (
                    cast @ (opcode::TRUNCATE..=opcode::BIT_CAST | opcode::ADDRESS_SPACE_CAST),
                    [value],
                ) => (api.LLVMBuildCast)(raw, cast, *value, own_type, name),
                (operator @ opcode::ADD..=opcode::XOR, [left, right]) => {
                    (api.LLVMBuildBinOp)(raw, operator, *left, *right, name)
                }
                (opcode::COMPARE_INTEGERS, [left, right]) => {
                    let predicate = (api.LLVMGetICmpPredicate)(constant);
                    (api.LLVMBuildICmp)(raw, predicate, *left, *right, name)
                }
                (opcode::SELECT, [condition, yes, no]) => {
                    (api.LLVMBuildSelect)(raw, *condition, *yes, *no, name)
                }
                _ => {
                    let text = api.take_message((api.LLVMPrintValueToString)(constant));
                    return Err(Error::Module(format!("emulated TLS cannot express `{text}`")));
                }
            })
        }
    }
}
