//! Calls a function of any signature from Rust.
//!
//! A trampoline is an `extern "C" fn(*mut Slot)`. It reads the arguments from consecutive slots,
//! makes the call, and writes the results over them.

#![expect(unsafe_code, reason = "calls generated code")]

use anyhow::Result;
use cranelift_codegen::data_value::DataValue;
use cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData, Signature};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::JITModule;
use cranelift_module::{FuncId, Module};
use jitkit_cache_cranelift::CraneliftCache;

/// Room for the widest value that a run line can spell.
#[derive(Clone, Copy, Default)]
#[repr(C, align(16))]
struct Slot([u8; 16]);

pub(crate) struct Trampoline {
    id: FuncId,
    callee: Signature,
}

impl Trampoline {
    /// Defines a trampoline to `callee`. It is cached too, so a warm run compiles nothing at all.
    pub(crate) fn define(
        module: &mut JITModule,
        cache: &CraneliftCache,
        callee: FuncId,
    ) -> Result<Self> {
        let signature = module.declarations().get_function_decl(callee).signature.clone();
        let mut context = module.make_context();
        context.func.signature.params.push(AbiParam::new(module.isa().pointer_type()));
        let id = module.declare_anonymous_function(&context.func.signature)?;
        let callee = module.declare_func_in_func(callee, &mut context.func);

        let mut scratch = FunctionBuilderContext::new();
        let mut builder = FunctionBuilder::new(&mut context.func, &mut scratch);
        let entry = builder.create_block();
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        builder.seal_block(entry);

        let slots = builder.block_params(entry)[0];
        let flags = MemFlagsData::trusted();
        let offsets = || (0_i32..).step_by(size_of::<Slot>());
        let arguments: Vec<_> = (signature.params.iter().zip(offsets()))
            .map(|(param, offset)| builder.ins().load(param.value_type, flags, slots, offset))
            .collect();
        let call = builder.ins().call(callee, &arguments);
        for (result, offset) in builder.inst_results(call).to_vec().into_iter().zip(offsets()) {
            builder.ins().store(flags, result, slots, offset);
        }
        builder.ins().return_(&[]);
        builder.finalize(module.target_config());

        cache.define_function(module, id, &mut context)?;
        Ok(Self { id, callee: signature })
    }

    /// Calls through the trampoline, in the finalized module that defined it.
    pub(crate) fn call(&self, module: &JITModule, arguments: &[DataValue]) -> Vec<DataValue> {
        let Signature { params, returns, .. } = &self.callee;
        let mut slots = vec![Slot::default(); params.len().max(returns.len())];
        for (slot, argument) in slots.iter_mut().zip(arguments) {
            argument.write_to_slice_ne(&mut slot.0);
        }

        let code = module.get_finalized_function(self.id);
        // SAFETY: `define` gave this code the host's C convention and one pointer parameter, and
        // it touches one slot for each of the callee's parameters and results. What the callee
        // does is up to the file, which the user asked to run like any other program.
        unsafe {
            let enter = std::mem::transmute::<*const u8, unsafe extern "C" fn(*mut Slot)>(code);
            enter(slots.as_mut_ptr());
        }

        let results = slots.iter().zip(returns);
        results.map(|(slot, ty)| DataValue::read_from_slice_ne(&slot.0, ty.value_type)).collect()
    }
}
