//! Making a cached compiler from C's options.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::{iter, ptr};

use jitkit_cache_llvm::{CodeModel, Compiler, Level, Llvm, Machine, Relocation};

use crate::boundary::{Result, free, make, shared, text};
use crate::{Cache, Error, Inputs};

/// Turns LLVM modules into object files, through a cache. Any number of threads may use it at once.
#[derive(Debug)]
pub struct LlvmCompiler(pub(crate) Compiler);

/// One function of LLVM's C API.
#[repr(C)]
#[derive(Debug)]
pub struct LlvmFunction {
    /// Its name. NULL ends a list.
    pub name: *const c_char,
    /// Its address.
    pub address: Option<extern "C" fn()>,
}

/// The pipeline and the target machine. Start from `jitkit_llvm_default_options`.
#[repr(C)]
#[derive(Debug)]
pub struct LlvmOptions {
    /// As for `opt -passes=`. An empty one runs no optimizer.
    pub pipeline: *const c_char,
    /// NULL means this machine, whose `cpu` and `features` then stand in for NULL too.
    pub triple: *const c_char,
    /// As for `LLVMCreateTargetMachine`.
    pub cpu: *const c_char,
    /// As for `LLVMCreateTargetMachine`.
    pub features: *const c_char,
    /// An `LLVMCodeGenOptLevel`.
    pub level: c_int,
    /// An `LLVMRelocMode`.
    pub relocation: c_int,
    /// An `LLVMCodeModel`.
    pub code_model: c_int,
    /// NULL, or more inputs for each key, such as what was given to `LLVMParseCommandLineOptions`.
    pub inputs: *const Inputs,
    /// NULL for an LLVM that is a shared library. For a static one, see `jitkit/llvm_linked.h`.
    pub functions: *const LlvmFunction,
}

/// `default<O2>` for this machine, with the models that LLVM picks for a JIT.
#[unsafe(no_mangle)]
pub extern "C" fn jitkit_llvm_default_options() -> LlvmOptions {
    LlvmOptions {
        pipeline: c"default<O2>".as_ptr(),
        triple: ptr::null(),
        cpu: ptr::null(),
        features: ptr::null(),
        level: Level::Default as c_int,
        relocation: Relocation::Default as c_int,
        code_model: CodeModel::JitDefault as c_int,
        inputs: ptr::null(),
        functions: ptr::null(),
    }
}

/// Makes a compiler on the LLVM that the program has loaded. NULL for `options` means the defaults.
#[unsafe(no_mangle)]
#[must_use]
pub unsafe extern "C" fn jitkit_llvm_compiler_new(
    cache: *const Cache,
    options: *const LlvmOptions,
    out: *mut *mut LlvmCompiler,
) -> *mut Error {
    // SAFETY: Each pointer is null or valid, and so is each pointer in the options.
    unsafe {
        make("jitkit_llvm_compiler_new", out, || {
            let defaults = jitkit_llvm_default_options();
            let (store, options) =
                (&shared("cache", cache)?.0, options.as_ref().unwrap_or(&defaults));
            let llvm = llvm(options.functions)?;
            let pipeline = text("pipeline", options.pipeline)?;
            let compiler = Compiler::new(store, &llvm, machine(&llvm, options)?, pipeline);
            let added = options.inputs.as_ref().into_iter().flat_map(|inputs| inputs.0.clone());
            Ok(LlvmCompiler(
                added.fold(compiler, |compiler, (name, value)| compiler.with_input(name, value)),
            ))
        })
    }
}

/// Frees a compiler. Its objects stay valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jitkit_llvm_compiler_free(compiler: *mut LlvmCompiler) {
    // SAFETY: The caller passes a null or valid pointer.
    unsafe { free(compiler) }
}

unsafe fn llvm(functions: *const LlvmFunction) -> Result<Llvm> {
    if functions.is_null() {
        return Ok(Llvm::in_process()?);
    }
    // SAFETY: The list ends with a null name, and pairs LLVM's names with their functions.
    unsafe {
        let all = || iter::successors(Some(functions), |row| Some(row.add(1))).map(|row| &*row);
        Ok(Llvm::from_lookup(|name| {
            let mut listed = all().take_while(|row| !row.name.is_null());
            let address =
                listed.find(|row| CStr::from_ptr(row.name) == name).and_then(|row| row.address);
            address.map_or(ptr::null_mut(), |address| address as *mut c_void)
        })?)
    }
}

unsafe fn machine(llvm: &Llvm, options: &LlvmOptions) -> Result<Machine> {
    use {CodeModel as C, Level as L, Relocation as R};
    let mut host = Machine::host(llvm);
    if !options.triple.is_null() {
        (host.cpu, host.features) = Default::default();
    }
    let chosen = |name, value: *const c_char, default: String| -> Result<String> {
        // SAFETY: The pointer is not null, and so is valid.
        Ok(if value.is_null() { default } else { unsafe { text(name, value)? }.into() })
    };
    let models = [C::Default, C::JitDefault, C::Tiny, C::Small, C::Kernel, C::Medium, C::Large];
    Ok(Machine {
        triple: chosen("triple", options.triple, host.triple)?,
        cpu: chosen("cpu", options.cpu, host.cpu)?,
        features: chosen("features", options.features, host.features)?,
        level: pick("level", options.level, &[L::None, L::Less, L::Default, L::Aggressive])?,
        relocation: pick(
            "relocation",
            options.relocation,
            &[R::Default, R::Static, R::Pic, R::DynamicNoPic],
        )?,
        code_model: pick("code_model", options.code_model, &models)?,
    })
}

fn pick<T: Copy>(name: &str, value: c_int, choices: &[T]) -> Result<T> {
    let choice = usize::try_from(value).ok().and_then(|index| choices.get(index).copied());
    choice.ok_or_else(|| {
        format!("`{name}` is {value}, but it takes 0 to {}", choices.len() - 1).into()
    })
}
