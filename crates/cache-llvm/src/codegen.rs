//! Optimizing a module, and generating its object file.

#![expect(unsafe_code, reason = "it calls LLVM")]

use std::ffi::{CStr, CString};
use std::ptr;

use crate::api::Api;
use crate::ir::{Buffer, Module, Owned};
use crate::object::Symbols;
use crate::{Error, Machine, lower};

const OBJECT_FILE: i32 = 1;

pub(crate) fn generate(
    module: Module<'_>,
    machine: &Machine,
    pipeline: &str,
    symbols: &Symbols,
) -> Result<Vec<u8>, Error> {
    let target = TargetMachine::new(module.api, machine)?;
    target.set_target_of(&module)?;
    target.optimize(&module, pipeline)?;
    // Code for anything else, such as a GPU, is not for this process's C library.
    if machine.triple.contains("linux") {
        target.lower_indirect_functions(&module)?;
        lower::thread_locals::lower(&module)?;
        lower::constructors::lower(&module, symbols, machine.triple.contains("gnu"));
        lower::sections::keep(&module, symbols);
        module.verify()?;
    }
    target.emit(&module)
}

struct TargetMachine {
    handle: Owned,
    triple: CString,
}

impl TargetMachine {
    fn new(api: &Api, machine: &Machine) -> Result<Self, Error> {
        let error = |cause| Error::Machine { triple: machine.triple.clone(), cause };
        let text = |text: &str| CString::new(text).map_err(|cause| error(cause.to_string()));
        let (triple, cpu, features) =
            (text(&machine.triple)?, text(&machine.cpu)?, text(&machine.features)?);
        let (mut target, mut message) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: The texts outlive the calls, and the enums have LLVM's values.
        unsafe {
            if (api.LLVMGetTargetFromTriple)(triple.as_ptr(), &raw mut target, &raw mut message)
                != 0
            {
                return Err(error(api.take_message(message)));
            }
            let raw = (api.LLVMCreateTargetMachine)(
                target,
                triple.as_ptr(),
                cpu.as_ptr(),
                features.as_ptr(),
                machine.level as i32,
                machine.relocation as i32,
                machine.code_model as i32,
            );
            if raw.is_null() {
                return Err(error("its backend has not been initialized".into()));
            }
            Ok(Self { handle: Owned::new(raw, api.LLVMDisposeTargetMachine), triple })
        }
    }

    /// Gives the module this machine's triple and layout, unless it was made for another machine.
    fn set_target_of(&self, module: &Module<'_>) -> Result<(), Error> {
        let api = module.api;
        // SAFETY: Both handles are alive, and the module's texts are read before they are set.
        unsafe {
            let data = (api.LLVMCreateTargetDataLayout)(self.handle.raw);
            let data = Owned::new(data, api.LLVMDisposeTargetData);
            let layout = api.take_message((api.LLVMCopyStringRepOfTargetData)(data.raw));
            let own = CStr::from_ptr((api.LLVMGetDataLayoutStr)(module.raw)).to_string_lossy();
            if !own.is_empty() && own != layout {
                let triple = self.triple.to_string_lossy();
                let cause = format!("its data layout is {own:?}, but {triple} has {layout:?}");
                return Err(Error::Module(cause));
            }
            (api.LLVMSetDataLayout)(module.raw, CString::new(layout).unwrap_or_default().as_ptr());
            if CStr::from_ptr((api.LLVMGetTarget)(module.raw)).is_empty() {
                (api.LLVMSetTarget)(module.raw, self.triple.as_ptr());
            }
        }
        Ok(())
    }

    fn optimize(&self, module: &Module<'_>, pipeline: &str) -> Result<(), Error> {
        if pipeline.is_empty() {
            return Ok(());
        }
        let api = module.api;
        let error = |cause| Error::Pipeline { pipeline: pipeline.into(), cause };
        let passes = CString::new(pipeline).map_err(|cause| error(cause.to_string()))?;
        // SAFETY: The module has been verified, and all handles are alive.
        unsafe {
            let options = (api.LLVMCreatePassBuilderOptions)();
            let options = Owned::new(options, api.LLVMDisposePassBuilderOptions);
            let ran =
                (api.LLVMRunPasses)(module.raw, passes.as_ptr(), self.handle.raw, options.raw);
            api.check(ran).map_err(error)?;
        }
        module.check()
    }

    /// LLJIT cannot link an `ifunc`, and in LLVM 14 it takes the resolver for the function.
    fn lower_indirect_functions(&self, module: &Module<'_>) -> Result<(), Error> {
        // SAFETY: The module is alive, and what it gives is null or one of its values.
        let first = || unsafe {
            let first = (module.api.LLVMGetFirstGlobalIFunc)(module.raw);
            (!first.is_null()).then(|| String::from_utf8_lossy(&module.name(first)).into_owned())
        };
        if first().is_some() {
            // An older LLVM has no such pass, and leaves them all.
            _ = self.optimize(module, "lower-ifunc");
        }
        first().map_or(Ok(()), |name| {
            Err(Error::Module(format!("LLJIT cannot link the ifunc {name}")))
        })
    }

    fn emit(&self, module: &Module<'_>) -> Result<Vec<u8>, Error> {
        let (api, mut message, mut object) = (module.api, ptr::null_mut(), ptr::null_mut());
        let emit = api.LLVMTargetMachineEmitToMemoryBuffer;
        // SAFETY: The module has been verified. LLVM makes a buffer even when it fails.
        unsafe {
            let failed =
                emit(self.handle.raw, module.raw, OBJECT_FILE, &raw mut message, &raw mut object);
            let object = Buffer::new(api, object);
            if failed != 0 {
                return Err(Error::Module(api.take_message(message)));
            }
            // Bad inline assembly is only a diagnostic, and still gives an object.
            module.check().map(|()| object.to_vec())
        }
    }
}
