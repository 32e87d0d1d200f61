//! The cached compile: make the key, look it up, and else compile and save.

#![expect(unsafe_code, reason = "the host passes its module as a pointer")]

use std::borrow::Cow;
use std::ffi::c_void;
use std::sync::Arc;

use jitkit_cache_core::{
    Dependencies, Fingerprint, Fingerprinter, Inputs, Lookup, Origin, Pending, Store, Unit, Value,
};

use crate::ir::{Buffer, Module};
use crate::object::Symbols;
use crate::refusal::pipeline_refusal;
use crate::{Error, Llvm, Machine, Object, codegen};

/// Raised when a change to this adapter changes its objects.
const REVISION: &str = "2";

/// Turns modules into object files, through a cache. Threads may share it, and it is cheap to clone.
#[derive(Clone, Debug)]
pub struct Compiler {
    store: Store,
    llvm: Llvm,
    machine: Arc<Machine>,
    pipeline: Arc<str>,
    inputs: Inputs,
}

/// The result of [`Compiler::lookup`].
#[derive(Debug)]
#[must_use]
pub enum Found {
    /// The object, from the cache.
    Object(Object),
    /// There is none, so the host has to make the module.
    Pending(PendingModule),
}

/// The right to compile a module. Others who want it wait until this is used or dropped.
#[derive(Debug)]
#[must_use = "dropping it lets others start the same compile"]
pub struct PendingModule {
    compiler: Compiler,
    pending: Pending,
    symbols: Symbols,
}

impl Compiler {
    /// A compiler for `machine`. `pipeline` is as for `opt -passes=`, such as `default<O2>`; an
    /// empty one runs no optimizer.
    pub fn new(store: &Store, llvm: &Llvm, machine: Machine, pipeline: &str) -> Self {
        let inputs = (machine.inputs())
            .with("llvm_build", llvm.build())
            .shown("pipeline", pipeline)
            .shown("adapter_revision", REVISION);
        let (store, llvm) = (store.clone(), llvm.clone());
        Self { store, llvm, machine: machine.into(), pipeline: pipeline.into(), inputs }
    }

    /// Adds an input to each key. A host that sets LLVM's process-wide options, with
    /// `LLVMParseCommandLineOptions`, must add them here: the C API cannot read them back.
    #[must_use]
    pub fn with_input(self, name: impl Into<Cow<'static, str>>, value: impl Into<Value>) -> Self {
        Self { inputs: self.inputs.with(name, value), ..self }
    }

    /// The object file of `module`: loaded, or else optimized, compiled and saved.
    ///
    /// The module is left as it is. `name` groups the builds of one module, and labels it in logs.
    ///
    /// # Errors
    ///
    /// Only LLVM's, as for an invalid module or pipeline.
    ///
    /// # Safety
    ///
    /// `module` is an `LLVMModuleRef` of this compiler's LLVM, and no other thread uses its context.
    pub unsafe fn compile(&self, name: &str, module: *mut c_void) -> Result<Object, Error> {
        // SAFETY: The caller's promise is passed on.
        let bitcode = unsafe { Buffer::bitcode(self.llvm.api(), module)? };
        match self.find(name, "code", Fingerprint::of(&*bitcode)) {
            Found::Object(object) => Ok(object),
            Found::Pending(pending) => pending.compile_bitcode(&bitcode),
        }
    }

    /// Looks for an object by the host's own `key`, so that a hit needs no bitcode, and no module.
    ///
    /// The key must cover all that shapes the module, down to the version of the host that makes it.
    pub fn lookup(&self, name: &str, key: impl AsRef<[u8]>) -> Found {
        self.find(name, "host_key", Fingerprint::of(key))
    }

    fn find(&self, name: &str, input: &'static str, module: Fingerprint) -> Found {
        let symbols =
            Symbols::new(Fingerprinter::new(input).text(name).fingerprint(module).finish());
        let inputs = self.inputs.clone().with(input, module);
        match self.store.lookup(&Unit::new("llvm", "", name), &inputs) {
            Lookup::Hit(payload, entry) => {
                let bytes = entry.accept(payload.into_vec()).artifact;
                Found::Object(Object::new(&self.llvm, bytes, symbols, Origin::Loaded))
            }
            Lookup::Miss(pending) => {
                Found::Pending(PendingModule { compiler: self.clone(), pending, symbols })
            }
        }
    }
}

impl PendingModule {
    /// Optimizes and compiles `module`, and saves the object. The module is left as it is.
    ///
    /// # Errors
    ///
    /// Only LLVM's, as for an invalid module or pipeline.
    ///
    /// # Safety
    ///
    /// As for [`Compiler::compile`].
    pub unsafe fn compile(self, module: *mut c_void) -> Result<Object, Error> {
        let llvm = self.compiler.llvm.clone();
        // SAFETY: The caller's promise is passed on.
        self.compile_bitcode(&unsafe { Buffer::bitcode(llvm.api(), module)? })
    }

    fn compile_bitcode(self, bitcode: &Buffer<'_>) -> Result<Object, Error> {
        let Self { compiler: Compiler { llvm, machine, pipeline, .. }, pending, symbols } = self;
        let module = Module::read(llvm.api(), bitcode)?;
        let refusal = module.refusal().or_else(|| pipeline_refusal(&pipeline));
        let bytes = codegen::generate(module, &machine, &pipeline, &symbols)?;
        let miss = pending.miss().clone();
        let saved = match refusal {
            Some(reason) => pending.refuse(reason),
            None => pending.save(bytes.clone(), &Dependencies::new()),
        };
        Ok(Object::new(&llvm, bytes, symbols, saved.into_origin(miss)))
    }
}
