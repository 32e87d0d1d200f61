//! Python for the checks: an [`Interpreter`], the [`Environment`]s that [`uv`] makes from it under the
//! target folder, and the [`wheel`] that goes into them.

mod environment;
mod interpreter;
pub(crate) mod uv;
pub(crate) mod wheel;

pub(crate) use self::environment::Environment;
pub(crate) use self::interpreter::Interpreter;
