//! The LLVM adapter.

mod compiler;
mod object;
mod own_layers;

pub use compiler::*;
pub use object::*;
pub use own_layers::*;
