// The llvm::ObjectCache, under LLJIT's own layers. It starts with an empty cache.

#include <jitkit/object_cache.hpp>

#include <fstream>
#include <thread>
#include <unistd.h>

#include <llvm/AsmParser/Parser.h>
#include <llvm/ExecutionEngine/Orc/CompileUtils.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>

#include "check.h"

using namespace llvm;
using namespace llvm::orc;

static jitkit_cache *cache;
static int errors;

static ThreadSafeModule parse(const std::string &source, const char *path = "a.c") {
  struct Counter : DiagnosticHandler {
    bool handleDiagnostics(const DiagnosticInfo &info) override {
      errors += info.getSeverity() == DS_Error;
      return true;
    }
  };
  auto context = std::make_unique<LLVMContext>();
  context->setDiagnosticHandler(std::make_unique<Counter>());
  SMDiagnostic problem;
  auto module = parseAssemblyString(source, problem, *context);
  expect_at(__LINE__, !!module, problem.getMessage().str().c_str());
  module->setSourceFileName(path);
  return {std::move(module), std::move(context)};
}

static std::string returning(int value) {
  return "define i32 @f() { ret i32 " + std::to_string(value) + " }";
}

// Stands between ORC and the cache, to see whether a compile ran.
struct Spy : ObjectCache {
  jitkit::ObjectCache &inner;
  bool compiled = false;
  explicit Spy(jitkit::ObjectCache &inner) : inner(inner) {}
  std::unique_ptr<MemoryBuffer> getObject(const Module *module) override { return inner.getObject(module); }
  void notifyObjectCompiled(const Module *module, MemoryBufferRef object) override {
    compiled = true;
    inner.notifyObjectCompiled(module, object);
  }
};

// Asks the cache and then fails, as SimpleCompiler does when a target cannot emit.
struct Failing : IRCompileLayer::IRCompiler {
  ObjectCache &cache;
  explicit Failing(ObjectCache &cache) : IRCompiler({}), cache(cache) {}
  Expected<std::unique_ptr<MemoryBuffer>> operator()(Module &module) override {
    EXPECT(!cache.getObject(&module));
    return createStringError(inconvertibleErrorCode(), "it failed");
  }
};

struct Host {
  JITTargetMachineBuilder machine;
  jitkit::ObjectCache objects;

  explicit Host(JITTargetMachineBuilder with = cantFail(JITTargetMachineBuilder::detectHost()))
      : machine(with), objects(cache, *cantFail(with.createTargetMachine()), "test") {}

  // Says what `f` returns, and how it got there.
  std::string run(ThreadSafeModule module, bool fails = false) {
    Spy spy(objects);
    auto make = [&](JITTargetMachineBuilder) -> Expected<std::unique_ptr<IRCompileLayer::IRCompiler>> {
      if (fails) return std::make_unique<Failing>(spy);
      return std::make_unique<ConcurrentIRCompiler>(machine, &spy);
    };
    auto jit = cantFail(LLJITBuilder().setCompileFunctionCreator(make).create());
    cantFail(jit->addIRModule(std::move(module)));
    auto symbol = jit->lookup("f");
    if (!symbol) return consumeError(symbol.takeError()), "failed";
#if LLVM_VERSION_MAJOR >= 15
    auto f = symbol->toPtr<int()>();
#else
    auto f = reinterpret_cast<int (*)()>(symbol->getAddress());
#endif
    return (spy.compiled ? "compiled " : "loaded ") + std::to_string(f());
  }
};

static void an_edit_misses_and_a_move_hits() {
  EXPECT(Host().run(parse(returning(1), "/here/a.c")) == "compiled 1");
  EXPECT(Host().run(parse(returning(2), "/here/a.c")) == "compiled 2");
  EXPECT(Host().run(parse(returning(1), "/there/a.c")) == "loaded 1");
}

static void the_target_machine_is_in_the_key() {
  std::vector<JITTargetMachineBuilder> machines(6, Host().machine);
  machines[1].setCPU("");
  machines[2].setRelocationModel(Reloc::PIC_);
  machines[3].getOptions().AllowFPOpFusion = FPOpFusion::Fast;
  machines[4].getOptions().FunctionSections = true;
  machines[5].getOptions().MCOptions.MCRelaxAll = true;
  for (const char *expected : {"compiled 3", "loaded 3"})
    for (const auto &machine : machines) EXPECT(Host(machine).run(parse(returning(3))) == expected);
}

// In both cases the second try is on a new thread, which would wait for a lock that was kept.
static void a_failed_compile_releases_its_lock() {
  Host host;
  EXPECT(host.run(parse(returning(4)), true) == "failed");
  std::thread([] { EXPECT(Host().run(parse(returning(4))) == "compiled 4"); }).join();

  ThreadSafeModule kept = parse(returning(5)), again = parse(returning(5));
  EXPECT(!host.objects.getObject(kept.getModuleUnlocked()));
  host.objects.abandon(kept.getModuleUnlocked());
  std::thread([&] { EXPECT(!host.objects.getObject(again.getModuleUnlocked())); }).join();
}

static void an_object_that_came_with_an_error_is_not_saved() {
  for (int round = 1; round <= 2; round++) {
    Host().run(parse(R"(define i32 @f() { call void asm sideeffect "nonsense", ""()  ret i32 6 })"));
    EXPECT(errors == round);
  }
}

static void assembly_that_reads_a_file_follows_the_file() {
  for (char content : {'A', 'B'}) {
    std::ofstream("blob") << content;
    auto module = parse(R"(module asm ".data; blob: .incbin \22blob\22; .text"
                           @blob = external hidden global i8
                           define i32 @f() { %b = load i8, i8* @blob  %w = zext i8 %b to i32  ret i32 %w })");
    EXPECT(Host().run(std::move(module)) == "compiled " + std::to_string(content));
  }
}

int main() {
  alarm(60); // A lock that was kept would make a lookup wait for minutes.
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  InitializeNativeTargetAsmParser();
  OK(jitkit_cache_open(nullptr, &cache));
  an_edit_misses_and_a_move_hits();
  the_target_machine_is_in_the_key();
  a_failed_compile_releases_its_lock();
  an_object_that_came_with_an_error_is_not_saved();
  assembly_that_reads_a_file_follows_the_file();
  jitkit_cache_free(cache);
  puts("passed");
}
