//! The host's module as bitcode, and a private copy that is read back from it.
//!
//! Compiling the copy leaves the host's module as a hit does, and makes the object a function of
//! the very bytes that are keyed.

use std::{iter, ptr};

use super::diagnostics::Diagnostics;
use super::handles::{Buffer, Owned, copy_bytes};
use crate::api::{Api, Ref, kind};
use crate::{Error, assembly_refusal};

/// What stands in for the source's path.
const SOURCE_NAME: &[u8] = b"module";
const RETURN_STATUS: i32 = 2;

impl<'a> Buffer<'a> {
    /// The bitcode of `module`, without the path of its source.
    ///
    /// # Safety
    ///
    /// `module` is a module, and no other thread uses its context.
    pub(crate) unsafe fn bitcode(api: &'a Api, module: Ref) -> Result<Self, Error> {
        if module.is_null() {
            return Err(Error::Module("it is a null pointer".into()));
        }
        // SAFETY: The caller lends the module, and gets it back as it was.
        unsafe {
            // The writer parses this assembly, for its symbols.
            let has_assembly = !copy_bytes(api.LLVMGetModuleInlineAsm, module).is_empty();
            let diagnostics =
                has_assembly.then(|| Diagnostics::catch(api, (api.LLVMGetModuleContext)(module)));
            let source = copy_bytes(api.LLVMGetSourceFileName, module);
            (api.LLVMSetSourceFileName)(module, SOURCE_NAME.as_ptr(), SOURCE_NAME.len());
            let bitcode = Self::new(api, (api.LLVMWriteBitcodeToMemoryBuffer)(module));
            (api.LLVMSetSourceFileName)(module, source.as_ptr(), source.len());
            diagnostics.map_or(Ok(()), |diagnostics| diagnostics.check()).map_err(Error::Module)?;
            Ok(bitcode)
        }
    }
}

/// A verified module in a context of its own.
pub(crate) struct Module<'a> {
    pub(crate) api: &'a Api,
    pub(crate) raw: Ref,
    // It comes first, so that it is dropped before the context, which frees the module.
    diagnostics: Diagnostics<'a>,
    pub(crate) context: Owned,
}

impl<'a> Module<'a> {
    pub(crate) fn read(api: &'a Api, bitcode: &Buffer<'_>) -> Result<Self, Error> {
        // SAFETY: The context is new, and the reader only borrows the buffer.
        let module = unsafe {
            let context = Owned::new((api.LLVMContextCreate)(), api.LLVMContextDispose);
            let diagnostics = Diagnostics::catch(api, context.raw);
            let mut raw = ptr::null_mut();
            (api.LLVMParseBitcodeInContext2)(context.raw, bitcode.handle.raw, &raw mut raw);
            diagnostics.check().map_err(Error::Module)?;
            if raw.is_null() {
                return Err(Error::Module("LLVM cannot read its own bitcode of it".into()));
            }
            Self { api, raw, diagnostics, context }
        };
        module.verify().map(|()| module)
    }

    pub(crate) fn verify(&self) -> Result<(), Error> {
        let mut message = ptr::null_mut();
        // SAFETY: The module is alive, and the message is ours.
        unsafe {
            let is_broken = (self.api.LLVMVerifyModule)(self.raw, RETURN_STATUS, &raw mut message);
            let message = self.api.take_message(message);
            if is_broken == 0 { Ok(()) } else { Err(Error::Module(message)) }
        }
    }

    /// Fails if a pass or the code generator has reported an error.
    pub(crate) fn check(&self) -> Result<(), Error> {
        self.diagnostics.check().map_err(Error::Module)
    }

    /// Why the module's assembly makes it uncachable, if it does.
    pub(crate) fn refusal(&self) -> Option<String> {
        let api = self.api;
        // SAFETY: Each value comes from this module, which is only read.
        unsafe {
            let inline = (self.functions().into_iter())
                .flat_map(|function| self.instructions(function))
                .flat_map(|instruction| self.operands(instruction))
                .filter(|operand| (api.LLVMGetValueKind)(*operand) == kind::INLINE_ASSEMBLY)
                .flat_map(|assembly| {
                    strings(&api.take_message((api.LLVMPrintValueToString)(assembly)))
                });
            let mut all =
                iter::once(copy_bytes(api.LLVMGetModuleInlineAsm, self.raw)).chain(inline);
            Some(all.find_map(|text: Vec<u8>| assembly_refusal(&text))?.to_string_lossy().into())
        }
    }

    pub(crate) fn functions(&self) -> Vec<Ref> {
        // SAFETY: These two walk a module.
        unsafe { list(self.raw, self.api.LLVMGetFirstFunction, self.api.LLVMGetNextFunction) }
    }

    pub(crate) fn variables(&self) -> Vec<Ref> {
        // SAFETY: These two walk a module.
        unsafe { list(self.raw, self.api.LLVMGetFirstGlobal, self.api.LLVMGetNextGlobal) }
    }

    pub(crate) fn aliases(&self) -> Vec<Ref> {
        // SAFETY: These two walk a module.
        unsafe { list(self.raw, self.api.LLVMGetFirstGlobalAlias, self.api.LLVMGetNextGlobalAlias) }
    }

    /// # Safety
    ///
    /// `function` is a function of this module.
    pub(crate) unsafe fn instructions(&self, function: Ref) -> Vec<Ref> {
        let api = self.api;
        // SAFETY: The first two walk a function, and the others a block.
        unsafe {
            list(function, api.LLVMGetFirstBasicBlock, api.LLVMGetNextBasicBlock)
                .into_iter()
                .flat_map(|block| {
                    list(block, api.LLVMGetFirstInstruction, api.LLVMGetNextInstruction)
                })
                .collect()
        }
    }

    /// # Safety
    ///
    /// `user` is an instruction, or a constant expression, array, struct or vector, of this module.
    pub(crate) unsafe fn operands(&self, user: Ref) -> Vec<Ref> {
        // SAFETY: Each index is in range.
        unsafe {
            let count = (self.api.LLVMGetNumOperands)(user).cast_unsigned();
            (0..count).map(|index| (self.api.LLVMGetOperand)(user, index)).collect()
        }
    }

    /// # Safety
    ///
    /// `value` is a value of this module.
    pub(crate) unsafe fn name(&self, value: Ref) -> Vec<u8> {
        // SAFETY: Any value has a name, which may be empty.
        unsafe { copy_bytes(self.api.LLVMGetValueName2, value) }
    }

    /// # Safety
    ///
    /// `value` is a global value of this module.
    pub(crate) unsafe fn rename(&self, value: Ref, name: &[u8]) {
        // SAFETY: LLVM copies the name.
        unsafe { (self.api.LLVMSetValueName2)(value, name.as_ptr(), name.len()) }
    }
}

/// The strings in printed IR. Before LLVM 18, that is the only way to the text of inline assembly.
fn strings(printed: &str) -> Vec<Vec<u8>> {
    let unescape = |string: &str| {
        let string = string.replace(r"\\", r"\5C");
        let mut pieces = string.split('\\');
        let mut bytes = Vec::from(pieces.next().unwrap_or_default());
        for (code, rest) in pieces.filter_map(|piece| piece.split_at_checked(2)) {
            bytes.extend(u8::from_str_radix(code, 16));
            bytes.extend(rest.bytes());
        }
        bytes
    };
    printed.split('"').skip(1).step_by(2).map(unescape).collect()
}

type Step = unsafe extern "C" fn(Ref) -> Ref;

/// One of LLVM's linked lists, copied so that the caller may add to it.
unsafe fn list(owner: Ref, first: Step, next: Step) -> Vec<Ref> {
    // SAFETY: The caller pairs the functions with their owner, and null ends the list.
    let take = |step: Step, from| Some(unsafe { step(from) }).filter(|item| !item.is_null());
    iter::successors(take(first, owner), |item| take(next, *item)).collect()
}
