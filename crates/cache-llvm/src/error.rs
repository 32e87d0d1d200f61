//! What can go wrong in LLVM. Trouble in the cache is never an error.

/// Why there is no LLVM, no object or no running code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The shared library could not be loaded, for this reason.
    #[error("cannot load LLVM: {0}")]
    Load(String),
    /// This function of LLVM's C API was not found.
    #[error(
        "{0} is not in this process: load LLVM 14 or later as a shared library, or else give the \
         addresses of the functions that are linked in"
    )]
    MissingFunction(&'static str),
    /// LLVM has no such target machine.
    #[error("cannot compile for {triple}: {cause}")]
    Machine {
        /// The machine's triple.
        triple: String,
        /// What is wrong with it.
        cause: String,
    },
    /// The pipeline cannot be run.
    #[error("cannot run the pipeline {pipeline:?}: {cause}")]
    Pipeline {
        /// The pipeline's text.
        pipeline: String,
        /// What LLVM said.
        cause: String,
    },
    /// The module is invalid, or code generation failed, for this reason.
    #[error("cannot compile the module: {0}")]
    Module(String),
    /// LLJIT did not take the object, or could not link it, for this reason.
    #[error("cannot link the object: {0}")]
    Link(String),
}
