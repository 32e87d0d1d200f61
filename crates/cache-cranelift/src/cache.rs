//! [`CraneliftCache`]: `Module::define_function`, with a cache in front.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_module::{FuncId, Module, ModuleError, ModuleReloc, ModuleResult};
use jitkit_cache_codelib::CodeLibrary;
use jitkit_cache_core::{Dependencies, Lookup, Miss, Origin, Pending, Search, Store, Unit};

use crate::symbol::function_declaration;
use crate::{key, library, refusal};

/// Defines functions in any [`Module`], loading their code from a [`Store`] where it can.
///
/// One cache serves any number of modules, targets and threads.
#[derive(Clone, Debug)]
pub struct CraneliftCache {
    store: Store,
    name: String,
    revision: String,
    may_need_unwind_info: bool,
    has_warned: Arc<AtomicBool>,
}

impl CraneliftCache {
    /// A cache that files its functions under `name`, such as that of the program being compiled.
    ///
    /// The name only groups entries. Two programs that share one never get each other's code,
    /// unless it is the same code.
    pub fn new(store: Store, name: impl Into<String>) -> Self {
        Self {
            store,
            name: name.into(),
            revision: String::new(),
            may_need_unwind_info: true,
            has_warned: Arc::default(),
        }
    }

    /// Adds `revision` to every key.
    ///
    /// The key has Cranelift's version, but cannot see a patch that leaves that version alone, or
    /// the version of a dependency such as regalloc2. Pass something that changes with those.
    #[must_use]
    pub fn with_revision(self, revision: impl Into<String>) -> Self {
        Self { revision: revision.into(), ..self }
    }

    /// Says that the modules write no unwind information, so that their functions can be cached.
    ///
    /// An `ObjectModule` that was built with `unwind_info(true)` takes that only from a compile of
    /// its own, and [`Module`] does not reveal the setting. So by default only the functions of a
    /// `JITModule` are cached, and those of any other type of module are compiled.
    #[must_use]
    pub fn without_unwind_info(self) -> Self {
        Self { may_need_unwind_info: false, ..self }
    }

    /// Defines `id` as `context.func`, like [`Module::define_function`], and says where the code
    /// came from.
    ///
    /// # What is left out
    ///
    /// Cached code reaches the module through [`Module::define_function_bytes`], as bytes and
    /// relocations only. It does so on a miss too, so that the first run behaves like the second.
    /// `context.compiled_code()` is `None` afterwards, so there is no table of traps, source
    /// locations or unwind information to read. `context.func` may or may not be optimized.
    ///
    /// Call `Module::define_function` for a function that needs any of these. One that asks for
    /// more than code, such as exception handlers, stack maps or a disassembly, goes there by
    /// itself and is [`Origin::Uncachable`]. So does one whose module
    /// [may want unwind information](Self::without_unwind_info).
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
        if !self.store.is_active() {
            return module.define_function(id, context).map(|()| Origin::Compiled(Miss::Disabled));
        }
        let unit = self.unit(declaration.name.as_deref());
        // Compiling rewrites the function, so the key comes first.
        key::forget_stale_tables(&mut context.func);
        let inputs = key::inputs(module.isa(), module.declarations(), context, &self.revision);
        let mut search = Search::new(&self.store, &unit, &inputs);

        if self.may_need_unwind_info && !refusal::is_jit_module::<M>() {
            module.define_function(id, context)?;
            // One warning for the program is enough: the cause is the same for each function.
            let has_warned = self.has_warned.swap(true, Relaxed);
            let saved = search.quiet(has_warned).refuse(refusal::UNWIND_INFO);
            return Ok(saved.into_origin(Miss::Disabled));
        }
        loop {
            let (payload, entry) = match search.lookup() {
                Lookup::Hit(payload, entry) => (payload, entry),
                Lookup::Miss(pending) => return compile(pending, module, id, context),
            };
            let linked = CodeLibrary::from_payload(&payload).and_then(|library| {
                Ok((library::link(&library, id, &context.func, module.declarations())?, library))
            });
            match linked {
                Ok((relocs, library)) => {
                    define_bytes(module, id, context, &library, &relocs)?;
                    return Ok(entry.accept(()).origin);
                }
                // The entry is intact, but this adapter cannot link it.
                Err(why) => search = entry.reject(why.to_string()),
            }
        }
    }

    fn unit(&self, function: Option<&str>) -> Unit {
        Unit::new("cranelift", &self.name, function.unwrap_or("<anonymous>")).with_prefix("clif")
    }
}

fn compile<M: Module + ?Sized>(
    pending: Pending,
    module: &mut M,
    id: FuncId,
    context: &mut Context,
) -> ModuleResult<Origin> {
    let miss = pending.miss().clone();
    // The key covers every cause of a refusal, so only a miss needs this check.
    if let Some(reason) = refusal::reason(context) {
        let refused = pending.refuse(reason);
        return module.define_function(id, context).map(|()| refused.into_origin(miss));
    }
    context.compile(module.isa(), &mut ControlPlane::default())?;
    let library = library::from_compiled(context, module.declarations())?;
    let relocs = library::link(&library, id, &context.func, module.declarations())
        .map_err(library::invalid)?;
    let saved = pending.save(library.to_payload().map_err(library::invalid)?, &Dependencies::new());
    define_bytes(module, id, context, &library, &relocs).map(|()| saved.into_origin(miss))
}

fn define_bytes<M: Module + ?Sized>(
    module: &mut M,
    id: FuncId,
    context: &mut Context,
    library: &CodeLibrary,
    relocs: &[ModuleReloc],
) -> ModuleResult<()> {
    // After a hit, what is here would be the code of some earlier function.
    context.take_compiled_code();
    module.define_function_bytes(id, library.alignment(), library.code(), relocs)
}

#[cfg(test)]
mod tests {
    use cranelift_jit::{JITBuilder, JITModule};
    use cranelift_module::default_libcall_names;
    use jitkit_cache_codelib::Relocation;
    use jitkit_cache_core::MemoryBackend;

    use super::*;

    #[test]
    fn an_entry_that_does_not_link_is_replaced_and_its_neighbours_stay() {
        let cache = CraneliftCache::new(Store::new(MemoryBackend::new()), "test");
        let mut module = JITModule::new(JITBuilder::new(default_libcall_names()).unwrap());
        let clif = "function %f() { block0: return } function %g(i8) { block0(v0: i8): return }";
        let functions = cranelift_reader::parse_functions(clif).unwrap();
        let context = |index: usize| Context::for_function(functions[index].clone());

        let mut library = CodeLibrary::new([0; 8], 16).unwrap();
        library.add_relocation(Relocation::new(0, "Abs8", "function:gone", 0)).unwrap();
        let inputs = key::inputs(module.isa(), module.declarations(), &context(0), "");
        let Lookup::Miss(pending) = cache.store.lookup(&cache.unit(None), &inputs) else {
            panic!()
        };
        pending.save(library.to_payload().unwrap(), &Dependencies::new());

        let [_, unlinked, replaced, neighbour] = [1, 0, 0, 1].map(|index| {
            let id = module.declare_anonymous_function(&functions[index].signature).unwrap();
            cache.define_function(&mut module, id, &mut context(index)).unwrap()
        });
        let why = Miss::NotRebuilt("cannot link Abs8 to function:gone".into());
        assert_eq!(
            [unlinked, replaced, neighbour],
            [Origin::Compiled(why), Origin::Loaded, Origin::Loaded]
        );
    }
}
