//! A setting that is wrong.

use std::fmt::Display;

/// A setting that cannot be followed. Its message names the variable, and never holds a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{variable} {problem}")]
pub struct SettingsError {
    variable: &'static str,
    problem: String,
}

impl SettingsError {
    /// `problem` continues the sentence that starts with the variable's name, as in "is not UTF-8".
    pub(super) fn new(variable: &'static str, problem: impl Display) -> Self {
        Self { variable, problem: problem.to_string() }
    }

    /// The name of the variable.
    pub fn variable(&self) -> &str {
        self.variable
    }
}
