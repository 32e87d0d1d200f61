/* Runs a module through the LLVM adapter: by its bitcode, and then by a key of the host's. */

#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/LLJIT.h>

#include "check.h"
#ifdef LINKED_IN
#include <jitkit/llvm_linked.h>
#endif

static const char SOURCE[] =
    "@answer = global i32 0\n"
    "@bye = constant [8 x i8] c\"stopped\\00\"\n"
    "%list = type [1 x {i32, void ()*, i8*}]\n"
    "@llvm.global_ctors = appending global %list [{i32, void ()*, i8*} {i32 1, void ()* @up, i8* null}]\n"
    "@llvm.global_dtors = appending global %list [{i32, void ()*, i8*} {i32 1, void ()* @down, i8* null}]\n"
    "declare i32 @puts(i8*)\n"
    "define void @up() { store volatile i32 42, i32* @answer  ret void }\n"
    "define void @down() { call i32 @puts(i8* bitcast ([8 x i8]* @bye to i8*))  ret void }\n";

static void run(jitkit_llvm_object *object) {
  LLVMOrcLLJITRef jit;
  LLVMOrcDefinitionGeneratorRef process;
  EXPECT(!LLVMOrcCreateLLJIT(&jit, NULL));
  EXPECT(!LLVMOrcCreateDynamicLibrarySearchGeneratorForProcess(&process, 0, NULL, NULL));
  LLVMOrcJITDylibAddGenerator(LLVMOrcLLJITGetMainJITDylib(jit), process);

  FAILS(jitkit_llvm_object_start(object), "in no JIT");
  OK(jitkit_llvm_object_add(object, jit));
  FAILS(jitkit_llvm_object_add(object, jit), "in a JIT already");
  OK(jitkit_llvm_object_start(object));
  LLVMOrcExecutorAddress address;
  EXPECT(!LLVMOrcLLJITLookup(jit, &address, jitkit_llvm_object_start_symbol(object)));
  EXPECT(!LLVMOrcLLJITLookup(jit, &address, jitkit_llvm_object_stop_symbol(object)));
  EXPECT(!LLVMOrcLLJITLookup(jit, &address, "answer"));
  size_t size;
  EXPECT(!memcmp(jitkit_llvm_object_data(object, &size), "\177ELF", 4) && size > 4);
  bool is_loaded = jitkit_llvm_object_origin(object) == JITKIT_LLVM_ORIGIN_LOADED;
  EXPECT(is_loaded == !jitkit_llvm_object_reason(object));
  printf("%s %d, ", is_loaded ? "loaded" : "compiled", *(int *)address);
  jitkit_llvm_object_free(object);
  EXPECT(!LLVMOrcDisposeLLJIT(jit));
}

/* Its argument is an added input. */
int main(int argc, char **argv) {
  jitkit_cache *cache;
  jitkit_llvm_compiler *compiler;
  jitkit_inputs *inputs = jitkit_inputs_new();
  OK(jitkit_cache_open(NULL, &cache));
  OK(jitkit_inputs_add_shown(inputs, "options", argv[argc - 1]));
  jitkit_llvm_options options = jitkit_llvm_default_options();
  options.inputs = inputs;
#ifdef LINKED_IN
  options.functions = jitkit_llvm_linked();
#endif
  EXPECT(options.level == LLVMCodeGenLevelDefault && options.code_model == LLVMCodeModelJITDefault);
  options.level = 9;
  FAILS(jitkit_llvm_compiler_new(cache, &options, &compiler), "`level` is 9");
  options.level = LLVMCodeGenLevelLess;
  OK(jitkit_llvm_compiler_new(cache, &options, &compiler));
  jitkit_inputs_free(inputs);
  jitkit_cache_free(cache);

  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef module;
  LLVMMemoryBufferRef text = LLVMCreateMemoryBufferWithMemoryRange(SOURCE, sizeof SOURCE - 1, "", 1);
  char *message = NULL;
  bool is_read = !LLVMParseIRInContext(context, text, &module, &message);
  expect_at(__LINE__, is_read, message);

  jitkit_llvm_object *object;
  FAILS(jitkit_llvm_compile(compiler, "test", NULL, &object), "null pointer");
  OK(jitkit_llvm_compile(compiler, "test", module, &object));
  run(object);

  OK(jitkit_llvm_lookup(compiler, "test", "key", 3, &object));
  if (jitkit_llvm_object_origin(object) == JITKIT_LLVM_ORIGIN_PENDING) {
    FAILS(jitkit_llvm_object_add(object, NULL), "has not been compiled");
    OK(jitkit_llvm_object_compile(object, module));
  }
  FAILS(jitkit_llvm_object_compile(object, module), "no compile is pending");
  run(object);

  LLVMContextDispose(context);
  jitkit_llvm_compiler_free(compiler);
}
