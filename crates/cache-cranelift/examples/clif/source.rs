//! Reads a `.clif` file into functions and run lines.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use cranelift_codegen::data_value::DataValue;
use cranelift_codegen::ir::{Function, Signature};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_reader::{ParseOptions, RunCommand, parse_run_command, parse_test};

use crate::tally::Skip;
use crate::target::{self, HostView};

/// A file that this machine can run.
pub(crate) struct Source {
    pub(crate) isa: OwnedTargetIsa,
    pub(crate) functions: Vec<Function>,
    pub(crate) runs: Vec<Run>,
}

/// A `; run:` or `; print:` line.
pub(crate) struct Run {
    /// An index into [`Source::functions`].
    pub(crate) function: usize,
    pub(crate) command: RunCommand,
}

impl Source {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let text = String::from_utf8(fs::read(path)?).context("not UTF-8 text")?;
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let view = HostView::of(&text);

        let host = target::host()?;
        let options = ParseOptions {
            default_calling_convention: host.default_call_conv(),
            ..ParseOptions::default()
        };
        let file = parse_test(&view.text, options)
            .map_err(|error| anyhow!("line {}: {}", error.location.line_number, error.message))?;

        if !file.commands.is_empty() && file.commands.iter().all(|test| test.command != "run") {
            return Err(Skip::because("none of its `test` lines is `test run`"));
        }
        let isa = view.choose(file.isa_spec, &*host)?;

        let (functions, details): (Vec<_>, Vec<_>) = file.functions.into_iter().unzip();
        let mut runs = Vec::new();
        for (above, details) in details.iter().enumerate() {
            for comment in &details.comments {
                let run = Run::parse(comment.text, above, &functions[above].signature);
                runs.extend(run.with_context(|| format!("in `{}`", comment.text.trim()))?);
            }
        }
        Ok(Self { isa, functions, runs })
    }
}

impl Run {
    /// Reads a comment that follows the function `above`. Most comments are not run lines.
    ///
    /// As in Cranelift's own runner, a line calls the function above it, whatever name it gives.
    fn parse(comment: &str, above: usize, signature: &Signature) -> Result<Option<Self>> {
        let command = parse_run_command(comment, signature).map_err(|e| anyhow!(e.message))?;
        let Some(mut command) = command else { return Ok(None) };

        // A bare `; run` asks for a result other than zero, but the reader makes that zero an
        // `i8`, from which every wider result differs.
        if let RunCommand::Run(_, _, expected) = &mut command
            && let ([zero], [result]) = (&mut expected[..], &signature.returns[..])
            && *zero == DataValue::I8(0)
        {
            *zero = DataValue::from_integer(0, result.value_type)?;
        }
        Ok(Some(Self { function: above, command }))
    }

    /// Whether the line can pass or fail, as a `; print:` line cannot.
    pub(crate) fn is_check(&self) -> bool {
        matches!(self.command, RunCommand::Run(..))
    }
}
