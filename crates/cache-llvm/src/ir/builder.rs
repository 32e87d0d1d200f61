//! Adding functions and calls to a module, whether its pointers are typed (LLVM 14) or opaque.

use std::ffi::CStr;
use std::ptr;

use super::{Module, Owned};
use crate::api::{Ref, linkage};

/// An IR builder. Each `unsafe` method demands values and types of its module, of the right kind.
pub(crate) struct Builder<'a> {
    pub(crate) module: &'a Module<'a>,
    pub(crate) handle: Owned,
    /// `void`.
    pub(crate) void: Ref,
    /// C's `int`.
    pub(crate) int: Ref,
    /// C's `void *`.
    pub(crate) pointer: Ref,
}

impl<'a> Builder<'a> {
    pub(crate) fn new(module: &'a Module<'a>) -> Self {
        let (api, context) = (module.api, module.context.raw);
        // SAFETY: The context outlives the builder.
        unsafe {
            Self {
                module,
                handle: Owned::new(
                    (api.LLVMCreateBuilderInContext)(context),
                    api.LLVMDisposeBuilder,
                ),
                void: (api.LLVMVoidTypeInContext)(context),
                int: (api.LLVMIntTypeInContext)(context, 32),
                pointer: (api.LLVMPointerType)((api.LLVMIntTypeInContext)(context, 8), 0),
            }
        }
    }

    pub(crate) fn null(&self) -> Ref {
        // SAFETY: It is a pointer type.
        unsafe { (self.module.api.LLVMConstNull)(self.pointer) }
    }

    /// Adds a function of `arity` pointers, and goes on in its body.
    pub(crate) unsafe fn define(&self, name: &CStr, result: Ref, arity: usize) -> Ref {
        let (api, context) = (self.module.api, self.module.context.raw);
        // SAFETY: The block is new, and a null instruction means its end.
        unsafe {
            let signature = self.signature(result, arity);
            let function = (api.LLVMAddFunction)(self.module.raw, name.as_ptr(), signature);
            let block = (api.LLVMAppendBasicBlockInContext)(context, function, c"".as_ptr());
            (api.LLVMPositionBuilder)(self.handle.raw, block, ptr::null_mut());
            function
        }
    }

    /// Like [`define`](Self::define), for a function that no other module sees.
    pub(crate) unsafe fn define_internal(&self, name: &CStr, result: Ref, arity: usize) -> Ref {
        // SAFETY: The caller's promise is passed on.
        unsafe {
            let function = self.define(name, result, arity);
            (self.module.api.LLVMSetLinkage)(function, linkage::INTERNAL);
            function
        }
    }

    /// Calls the function named `name`, which is declared unless it is there.
    pub(crate) unsafe fn call_named(&self, name: &CStr, result: Ref, arguments: &[Ref]) -> Ref {
        let (api, module) = (self.module.api, self.module.raw);
        // SAFETY: `call` casts a declaration of another type.
        unsafe {
            let mut callee = (api.LLVMGetNamedFunction)(module, name.as_ptr());
            if callee.is_null() {
                let signature = self.signature(result, arguments.len());
                callee = (api.LLVMAddFunction)(module, name.as_ptr(), signature);
            }
            self.call(callee, result, arguments)
        }
    }

    /// Asks `dlsym` for the address of `name`, past the JIT's own linker.
    pub(crate) unsafe fn find_in_process(&self, name: &CStr) -> Ref {
        let string = self.module.api.LLVMBuildGlobalString;
        // SAFETY: The builder is in a function, and LLVM copies the name.
        unsafe {
            let name = string(self.handle.raw, name.as_ptr(), c"".as_ptr());
            self.call_named(c"dlsym", self.pointer, &[self.null(), name])
        }
    }

    /// Calls what any pointer points to, with pointers of any type.
    pub(crate) unsafe fn call(&self, callee: Ref, result: Ref, arguments: &[Ref]) -> Ref {
        let api = self.module.api;
        // SAFETY: The casts make the callee and the arguments fit the signature.
        unsafe {
            let signature = self.signature(result, arguments.len());
            let callee = self.cast(callee, (api.LLVMPointerType)(signature, 0));
            let arguments =
                Vec::from_iter(arguments.iter().map(|argument| self.cast(*argument, self.pointer)));
            let (start, count) = (arguments.as_ptr(), arguments.len() as u32);
            (api.LLVMBuildCall2)(self.handle.raw, signature, callee, start, count, c"".as_ptr())
        }
    }

    /// Casts a pointer to another pointer type.
    pub(crate) unsafe fn cast(&self, pointer: Ref, to: Ref) -> Ref {
        // SAFETY: The caller passes a pointer, and a pointer type.
        unsafe {
            (self.module.api.LLVMBuildPointerCast)(self.handle.raw, pointer, to, c"".as_ptr())
        }
    }

    unsafe fn signature(&self, result: Ref, arity: usize) -> Ref {
        let parameters = vec![self.pointer; arity];
        // SAFETY: LLVM copies the list.
        unsafe { (self.module.api.LLVMFunctionType)(result, parameters.as_ptr(), arity as u32, 0) }
    }
}
