//! Loads a file's functions into a `JITModule`, through the cache.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow, ensure};
use cranelift_codegen::data_value::DataValue;
use cranelift_codegen::ir::{ExternalName, Function, GlobalValueData, UserExternalName};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::print_errors::pretty_error;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Linkage, Module, ModuleError, default_libcall_names};
use jitkit_cache_cranelift::{CraneliftCache, Origin};

use crate::host;
use crate::tally::Skip;
use crate::trampoline::Trampoline;

/// A file's functions, ready to call.
pub(crate) struct Program {
    module: JITModule,
    trampolines: Vec<Trampoline>,
}

impl Program {
    /// Defines `functions`, and tells `report` where each came from and how long it took.
    pub(crate) fn load(
        isa: OwnedTargetIsa,
        mut functions: Vec<Function>,
        cache: &CraneliftCache,
        mut report: impl FnMut(&str, &Origin, Duration),
    ) -> Result<Self> {
        let mut builder = JITBuilder::with_isa(isa, default_libcall_names());
        builder.symbols(host::libcalls());
        let mut module = JITModule::new(builder);

        let mut ids = HashMap::new();
        for function in &functions {
            let name = function.name.to_string();
            ensure!(!ids.contains_key(&name), "{name} is defined twice");
            let id = module.declare_function(&name, Linkage::Local, &function.signature)?;
            ids.insert(name, id);
        }
        for function in &mut functions {
            bind_names(function, &ids)?;
        }

        let mut context = module.make_context();
        let mut trampolines = Vec::new();
        for function in functions {
            let name = function.name.to_string();
            let id = ids[&name];
            module.clear_context(&mut context);
            context.func = function;

            let start = Instant::now();
            let defined = cache.define_function(&mut module, id, &mut context);
            let time = start.elapsed();
            let origin = defined.map_err(|error| match error {
                ModuleError::Compilation(error) => anyhow!(pretty_error(&context.func, error)),
                other => other.into(),
            });
            report(&name, &origin.with_context(|| format!("compiling {name}"))?, time);

            let trampoline = Trampoline::define(&mut module, cache, id);
            trampolines.push(trampoline.with_context(|| format!("compiling a call to {name}"))?);
        }
        module.finalize_definitions()?;
        Ok(Self { module, trampolines })
    }

    /// Calls the file's function number `function`.
    pub(crate) fn call(&self, function: usize, arguments: &[DataValue]) -> Vec<DataValue> {
        self.trampolines[function].call(&self.module, arguments)
    }
}

/// Replaces the names that the text uses, `%name` and `u1:2`, with the module's ids.
fn bind_names(function: &mut Function, ids: &HashMap<String, FuncId>) -> Result<()> {
    let Function { stencil, params, .. } = function;
    let as_written = std::mem::replace(params, Function::new().params);

    let callees = stencil.dfg.ext_funcs.values_mut().map(|callee| &mut callee.name);
    let symbols = stencil.global_values.values_mut().filter_map(|global| match global {
        GlobalValueData::Symbol { name, .. } => Some(name),
        _ => None,
    });
    for name in callees.chain(symbols) {
        if matches!(name, ExternalName::LibCall(_)) {
            continue;
        }
        let text = name.display(Some(&as_written)).to_string();
        let id = ids.get(&text).ok_or_else(|| {
            Skip::because(format!("it needs {text}, which neither it nor this runner defines"))
        })?;
        *name =
            ExternalName::user(params.ensure_user_func_name(UserExternalName::new(0, id.as_u32())));
    }
    Ok(())
}
