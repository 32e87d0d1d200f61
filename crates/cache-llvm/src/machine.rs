//! The target machine, as plain data.

#![expect(unsafe_code, reason = "it asks LLVM about this processor")]

use jitkit_cache_core::{Fingerprint, Inputs};

use crate::Llvm;

/// The arguments of `LLVMCreateTargetMachine`.
///
/// It stands in for an `LLVMTargetMachineRef`, whose level and models the C API cannot read back,
/// and which therefore cannot be keyed. A hit makes no target machine at all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Machine {
    /// Such as `x86_64-pc-linux-gnu`.
    pub triple: String,
    /// Such as `znver3`.
    pub cpu: String,
    /// Such as `+avx2,-avx512f`.
    pub features: String,
    /// How hard the code generator works. The pipeline sets the optimizer's level.
    pub level: Level,
    /// The relocation model.
    pub relocation: Relocation,
    /// The code model.
    pub code_model: CodeModel,
}

/// `LLVMCodeGenOptLevel`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are LLVM's")]
pub enum Level {
    None,
    Less,
    Default,
    Aggressive,
}

/// `LLVMRelocMode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are LLVM's")]
pub enum Relocation {
    Default,
    Static,
    Pic,
    DynamicNoPic,
}

/// `LLVMCodeModel`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are LLVM's")]
pub enum CodeModel {
    Default,
    JitDefault,
    Tiny,
    Small,
    Kernel,
    Medium,
    Large,
}

impl Machine {
    /// This processor with all its features, and the models that LLVM picks for a JIT.
    pub fn host(llvm: &Llvm) -> Self {
        let api = llvm.api();
        // SAFETY: Each of these takes nothing, and returns a message.
        let [triple, cpu, features] =
            [api.LLVMGetDefaultTargetTriple, api.LLVMGetHostCPUName, api.LLVMGetHostCPUFeatures]
                .map(|ask| unsafe { api.take_message(ask()) });
        // They come in a hash table's order, which is not promised to be the same in each process.
        // Sorted, each `-` comes last, and so undoes what a `+` implies and this processor lacks.
        let mut features = Vec::from_iter(features.split(','));
        features.sort_unstable();
        Self {
            triple,
            cpu,
            features: features.join(","),
            level: Level::Default,
            relocation: Relocation::Default,
            code_model: CodeModel::JitDefault,
        }
    }

    pub(crate) fn inputs(&self) -> Inputs {
        let Self { triple, cpu, features, level, relocation, code_model } = self;
        Inputs::new()
            .target(triple)
            .shown("cpu", cpu)
            .with("cpu_features", Fingerprint::of(features))
            .shown("level", format!("{level:?}"))
            .shown("relocation", format!("{relocation:?}"))
            .shown("code_model", format!("{code_model:?}"))
    }
}
