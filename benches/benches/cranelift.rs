//! Defining a function in a `JITModule`: compiled by Cranelift, and loaded from a cache on disk.
//!
//! Both sides start from a freshly built function and end with it defined in the module. A hit
//! includes computing the key, reading and checking the entry, and linking its relocations.
//! Its floor is to hash the function, and to read the entry's file.

use std::fs;
use std::hash::{Hash, Hasher};
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use cranelift_codegen::Context;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, FuncRef, InstBuilder, MemFlagsData, Signature, Value};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Linkage, Module, default_libcall_names};
use jitkit_benches::{Side, compare, criterion, scratch};
use jitkit_cache::{Fingerprint, Settings};
use jitkit_cache_cranelift::{CraneliftCache, Origin};

/// How many functions a module takes before its memory is freed.
const FUNCTIONS_PER_MODULE: u64 = 64;

fn main() {
    let mut criterion = criterion();
    for size in [100, 4000] {
        let folder = scratch();
        let store = Settings::new().dir(folder.path()).open().unwrap();
        let cache = CraneliftCache::new(store, "bench");
        time(size, 1, |module, id, context| {
            cache.define_function(module, id, context).unwrap();
        });
        let compile = Side::custom("compile", |count| {
            time(size, count, |module, id, context| module.define_function(id, context).unwrap())
        });
        let hit = Side::custom("hit", |count| {
            time(size, count, |module, id, context| {
                assert_eq!(cache.define_function(module, id, context).unwrap(), Origin::Loaded);
            })
        });
        let entry = only_entry(folder.path());
        let floor = Side::custom("floor", |count| {
            time(size, count, |_, _, context| {
                let mut bytes = Bytes(Vec::with_capacity(size * 96));
                context.func.stencil.hash(&mut bytes);
                black_box((Fingerprint::of(&bytes.0), fs::read(&entry).unwrap()));
            })
        });
        compare(&mut criterion, &format!("cranelift/{size}"), &[compile, hit, floor]);
    }
    criterion.final_summary();
}

/// The one file that lies in a subfolder of the cache.
fn only_entry(root: &Path) -> PathBuf {
    let inside =
        |path: PathBuf| fs::read_dir(path).into_iter().flatten().map(|it| it.unwrap().path());
    inside(root.join("jitkit-cache")).flat_map(inside).next().expect("the entry was saved")
}

/// What `Hash` yields, with no more than a byte for a length or a variant's tag.
struct Bytes(Vec<u8>);

impl Hasher for Bytes {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn write_usize(&mut self, value: usize) {
        self.0.push(value as u8);
    }

    fn finish(&self) -> u64 {
        0
    }
}

/// The time that `define` takes for `count` functions of about `size` instructions.
fn time(
    size: usize,
    count: u64,
    define: impl Fn(&mut JITModule, FuncId, &mut Context),
) -> Duration {
    let mut total = Duration::ZERO;
    // One context serves every function, as in a real compiler, so its allocations are warm.
    let mut context = Context::new();
    for done in (0..count).step_by(FUNCTIONS_PER_MODULE as usize) {
        let builder = JITBuilder::with_flags(&[("opt_level", "speed")], default_libcall_names());
        let mut module = JITModule::new(builder.unwrap());
        build(&mut module, &mut context, size);
        let function = context.func.clone();

        for _ in done..count.min(done + FUNCTIONS_PER_MODULE) {
            let id = module.declare_anonymous_function(&function.signature).unwrap();
            context.clear();
            context.func.clone_from(&function);
            let start = Instant::now();
            define(&mut module, id, &mut context);
            total += start.elapsed();
        }

        #[expect(unsafe_code, reason = "a dropped `JITModule` leaks its code")]
        // SAFETY: nothing in the module was ever finalized, so no pointer into it exists.
        unsafe {
            module.free_memory();
        }
    }
    total
}

/// Builds what a JIT for a small language might: statements over a few variables and a heap.
fn build(module: &mut JITModule, context: &mut Context, size: usize) {
    let signature = Signature {
        params: vec![AbiParam::new(I64); 2],
        returns: vec![AbiParam::new(I64)],
        ..module.make_signature()
    };
    context.clear();
    context.func.signature = signature.clone();
    let helpers = ["rt_alloc", "rt_concat", "rt_lookup"].map(|name| {
        let id = module.declare_function(name, Linkage::Import, &signature).unwrap();
        module.declare_func_in_func(id, &mut context.func)
    });

    let mut scratch = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut context.func, &mut scratch);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    let (heap, seed) = (builder.block_params(entry)[0], builder.block_params(entry)[1]);
    let variables = [(); 6].map(|()| {
        let variable = builder.declare_var(I64);
        builder.def_var(variable, seed);
        variable
    });

    let mut body = Body { builder, heap, helpers, variables };
    let mut statement = 0;
    while body.builder.func.dfg.num_insts() < size {
        body.statement(statement);
        statement += 1;
    }
    let result = body.builder.use_var(variables[0]);
    body.builder.ins().return_(&[result]);
    body.builder.seal_all_blocks();
    body.builder.finalize(module.target_config());
}

struct Body<'a> {
    builder: FunctionBuilder<'a>,
    heap: Value,
    helpers: [FuncRef; 3],
    variables: [Variable; 6],
}

impl Body<'_> {
    /// Of ten statements, four compute, two load, two store, one branches and one calls.
    fn statement(&mut self, number: usize) {
        let variable = |step: usize| self.variables[(number + step) % self.variables.len()];
        let (target, a, b) = (variable(0), variable(5), variable(3));
        let builder = &mut self.builder;
        let (a, b) = (builder.use_var(a), builder.use_var(b));
        let field = (number % 64 * 8) as i32;

        let value = match number % 10 {
            0 | 5 => {
                let factor = builder.ins().iconst(I64, number as i64 * 2 + 3);
                let scaled = builder.ins().imul(a, factor);
                builder.ins().iadd(scaled, b)
            }
            1 | 6 => {
                let loaded = builder.ins().load(I64, MemFlagsData::trusted(), self.heap, field);
                builder.ins().iadd(loaded, a)
            }
            2 | 7 => {
                let shift = builder.ins().iconst(I64, number as i64 % 31 + 1);
                let shifted = builder.ins().ushr(a, shift);
                builder.ins().bxor(shifted, b)
            }
            3 | 8 => {
                let difference = builder.ins().isub(a, b);
                builder.ins().store(MemFlagsData::trusted(), difference, self.heap, field);
                difference
            }
            4 => {
                let (swap, after) = (builder.create_block(), builder.create_block());
                let larger = builder.append_block_param(after, I64);
                let less = builder.ins().icmp(IntCC::SignedLessThan, a, b);
                builder.ins().brif(less, swap, &[], after, &[a.into()]);
                builder.switch_to_block(swap);
                builder.ins().store(MemFlagsData::trusted(), a, self.heap, field);
                builder.ins().jump(after, &[b.into()]);
                builder.switch_to_block(after);
                larger
            }
            _ => {
                let call = builder.ins().call(self.helpers[number % self.helpers.len()], &[a, b]);
                builder.inst_results(call)[0]
            }
        };
        builder.def_var(target, value);
    }
}
