//! [`CraneliftCache`]: `Module::define_function`, with a cache in front.

use std::sync::LazyLock;

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_module::{FuncId, Module, ModuleError, ModuleResult};
use jitkit_cache_codelib::{LibraryCache, LibraryCacheFactory, PrefixError, make_library_cache};
use jitkit_cache_core::{Cache, Miss, Origin, Store, Unit};

use crate::symbol::function_declaration;
use crate::{key, library, refusal};

static FACTORY: LazyLock<Result<LibraryCacheFactory, PrefixError>> =
    LazyLock::new(|| make_library_cache("clif"));

/// Defines functions in any [`Module`], loading their code from a [`Store`] where it can.
///
/// One cache serves any number of modules, targets and threads.
#[derive(Clone, Debug)]
pub struct CraneliftCache {
    store: Store,
    name: String,
    revision: String,
}

impl CraneliftCache {
    /// A cache that files its functions under `name`, such as that of the program being compiled.
    ///
    /// The name only groups entries. Two programs that share one never get each other's code,
    /// unless it is the same code.
    pub fn new(store: Store, name: impl Into<String>) -> Self {
        Self { store, name: name.into(), revision: String::new() }
    }

    /// Adds `revision` to every key.
    ///
    /// The key has Cranelift's version, but cannot see a patch that leaves that version alone, or
    /// the version of a dependency such as regalloc2. Pass something that changes with those.
    #[must_use]
    pub fn with_revision(self, revision: impl Into<String>) -> Self {
        Self { revision: revision.into(), ..self }
    }

    /// Defines `id` as `context.func`, like [`Module::define_function`], and says where the code
    /// came from.
    ///
    /// # What is left out
    ///
    /// Cached code reaches the module through [`Module::define_function_bytes`], as bytes and
    /// relocations only. It does so on a miss too, so that the first run behaves like the second:
    ///
    /// - `context.compiled_code()` is `None` afterwards, so there is no table of traps, source
    ///   locations or unwind information to read. `context.func` may or may not be optimized.
    /// - An `ObjectModule` with `ObjectBuilder::unwind_info(true)` writes no `.eh_frame` entry for
    ///   the function. `Module` does not reveal that setting, so the cache cannot refuse for it.
    ///
    /// Call `Module::define_function` for a function that needs any of these. One that asks for
    /// more than code, such as exception handlers, stack maps or a disassembly, goes there by
    /// itself and is [`Origin::Uncachable`].
    ///
    /// # Errors
    ///
    /// Those of [`Module::define_function`], and [`ModuleError::Undeclared`] if the module has no
    /// such `id`. Trouble in the cache is never an error: the function is compiled.
    pub fn define_function<M: Module + ?Sized>(
        &self,
        module: &mut M,
        id: FuncId,
        context: &mut Context,
    ) -> ModuleResult<Origin> {
        let declaration = function_declaration(module.declarations(), id)
            .ok_or_else(|| ModuleError::Undeclared(id.to_string()))?;
        let cache = match self.library_cache(declaration.name.as_deref()) {
            Ok(cache) => cache,
            Err(miss) => {
                return module.define_function(id, context).map(|()| Origin::Compiled(miss));
            }
        };

        // Compiling rewrites the function, so the key comes first.
        key::forget_stale_tables(&mut context.func);
        let inputs = key::inputs(module.isa(), module.declarations(), context, &self.revision);

        let mut is_defined = false;
        let overload = cache.get_or_compile(&inputs, |dependencies| {
            // Every reason follows from the key, so a hit has no need to look for one.
            if let Some(reason) = refusal::reason(context) {
                dependencies.refuse(reason);
                module.define_function(id, context)?;
                is_defined = true;
            } else {
                context.compile(module.isa(), &mut ControlPlane::default())?;
            }
            library::from_compiled(context, module.declarations())
        })?;
        if is_defined {
            return Ok(overload.origin);
        }

        let library = &overload.artifact;
        let (origin, defined) =
            match library::link(library, id, &context.func, module.declarations()) {
                Ok(relocs) => {
                    let (alignment, code) = (library.alignment(), library.code());
                    (overload.origin, module.define_function_bytes(id, alignment, code, &relocs))
                }
                // Whole, and under the right key, yet not what this adapter writes.
                Err(why) => {
                    cache.flush();
                    (Origin::Compiled(Miss::NotRebuilt(why)), module.define_function(id, context))
                }
            };
        // After a hit, what is here would be the code of some earlier function.
        context.take_compiled_code();
        defined.map(|()| origin)
    }

    /// The cache of the function that is declared as `function`, or why there is none.
    fn library_cache(&self, function: Option<&str>) -> Result<LibraryCache, Miss> {
        if !self.store.is_active() {
            return Err(Miss::Disabled);
        }
        let factory = FACTORY.as_ref().map_err(|error| Miss::Unavailable(error.to_string()))?;
        let unit = Unit::new("cranelift", &self.name, function.unwrap_or("<anonymous>"));
        Ok(factory.cache(self.store.clone(), &unit))
    }
}

#[cfg(test)]
mod tests {
    use cranelift_jit::{JITBuilder, JITModule};
    use cranelift_module::default_libcall_names;
    use jitkit_cache_codelib::{CodeLibrary, Relocation};
    use jitkit_cache_core::{MemoryBackend, Overload};

    use super::*;

    #[test]
    fn an_entry_that_does_not_link_is_compiled_and_then_replaced() {
        let cache = CraneliftCache::new(Store::new(MemoryBackend::new()), "test");
        let mut module = JITModule::new(JITBuilder::new(default_libcall_names()).unwrap());
        let functions = cranelift_reader::parse_functions("function %f() { block0: return }");
        let function = functions.unwrap().remove(0);
        let context = || Context::for_function(function.clone());

        let mut library = CodeLibrary::new([0; 8], 16).unwrap();
        library.add_relocation(Relocation::new(0, "Abs8", "function:gone", 0)).unwrap();
        let inputs = key::inputs(module.isa(), module.declarations(), &context(), "");
        cache.library_cache(None).unwrap().save_overload(&inputs, &Overload::new(library));

        let unlinked = Miss::NotRebuilt("cannot link Abs8 to function:gone".into());
        for expected in
            [Origin::Compiled(unlinked), Origin::Compiled(Miss::FirstTime), Origin::Loaded]
        {
            let id = module.declare_anonymous_function(&function.signature).unwrap();
            assert_eq!(cache.define_function(&mut module, id, &mut context()).unwrap(), expected);
        }
    }
}
