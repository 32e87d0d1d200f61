// An llvm::ObjectCache on jitkit's cache, for hosts that keep ORC's own layers. C++17, LLVM 14 or later.
//
// ORC asks an ObjectCache after the optimizer, so a hit saves code generation only.
// `jitkit_llvm_compile` saves both.

#ifndef JITKIT_OBJECT_CACHE_HPP
#define JITKIT_OBJECT_CACHE_HPP

#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/ObjectCache.h>
#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ValueHandle.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/raw_ostream.h>

#include <jitkit.h>
#include <jitkit/target_key.hpp>

namespace jitkit {
namespace detail {

struct Free {
  void operator()(jitkit_error *error) const { jitkit_error_free(error); }
  void operator()(jitkit_inputs *inputs) const { jitkit_inputs_free(inputs); }
  void operator()(jitkit_lookup *lookup) const { jitkit_lookup_free(lookup); }
};

template <class T> using Owned = std::unique_ptr<T, Free>;

// An ObjectCache cannot return an error, so it prints one, and lets the compile go on.
inline bool succeeded(jitkit_error *result) {
  Owned<jitkit_error> error(result);
  if (error) llvm::errs() << "jitkit: " << jitkit_error_message(result) << "\n";
  return !error;
}

// Notices an error in a context. After bad inline assembly LLVM still hands over an object.
#if LLVM_VERSION_MAJOR >= 18
class ErrorWatch {
  llvm::LLVMContext &context;

public:
  explicit ErrorWatch(llvm::LLVMContext &context) : context(context) {}
  bool saw_error() const { return context.getDiagHandlerPtr()->HasErrors; }
};
#else
class ErrorWatch {
  struct Relay : llvm::DiagnosticHandler {
    std::unique_ptr<llvm::DiagnosticHandler> host;
    bool saw_error = false;

    bool handleDiagnostics(const llvm::DiagnosticInfo &info) override {
      saw_error |= info.getSeverity() == llvm::DS_Error;
      return host->handleDiagnostics(info);
    }
    bool isAnalysisRemarkEnabled(llvm::StringRef pass) const override { return host->isAnalysisRemarkEnabled(pass); }
    bool isMissedOptRemarkEnabled(llvm::StringRef pass) const override { return host->isMissedOptRemarkEnabled(pass); }
    bool isPassedOptRemarkEnabled(llvm::StringRef pass) const override { return host->isPassedOptRemarkEnabled(pass); }
    bool isAnyRemarkEnabled() const override { return host->isAnyRemarkEnabled(); }
  };
  llvm::LLVMContext &context;
  Relay *relay;

public:
  explicit ErrorWatch(llvm::LLVMContext &context) : context(context), relay(new Relay) {
    relay->host = context.getDiagnosticHandler();
    context.setDiagnosticHandler(std::unique_ptr<Relay>(relay));
  }
  ErrorWatch(const ErrorWatch &) = delete;
  ~ErrorWatch() {
    if (context.getDiagHandlerPtr() != relay) return;
    auto host = std::move(relay->host);
    context.setDiagnosticHandler(std::move(host));
  }
  // If the host has put another handler in place, an error may have gone unseen.
  bool saw_error() const { return context.getDiagHandlerPtr() != relay || relay->saw_error; }
};
#endif

// Why the module's inline assembly makes it uncachable, or null.
inline const char *refusal(const llvm::Module &module) {
  auto check = [](llvm::StringRef text) { return jitkit_llvm_assembly_refusal(text.data(), text.size()); };
  for (const llvm::Function &function : module)
    for (const llvm::Instruction &instruction : llvm::instructions(function))
      if (const auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction))
        if (const auto *assembly = llvm::dyn_cast<llvm::InlineAsm>(call->getCalledOperand()))
          if (const char *reason = check(assembly->getAsmString())) return reason;
  return check(module.getModuleInlineAsm());
}

// The module's bitcode, without its source's folder, which is not in the object either.
inline std::string bitcode(const llvm::Module &module) {
  auto &lent = const_cast<llvm::Module &>(module);
  const std::string path = module.getSourceFileName();
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  lent.setSourceFileName(llvm::sys::path::filename(path));
  llvm::WriteBitcodeToFile(module, stream, /*ShouldPreserveUseListOrder=*/true);
  lent.setSourceFileName(path);
  stream.flush();
  return bytes;
}

} // namespace detail

// Threads may share it. It must outlive the JIT that uses it, and `cache` must outlive it.
class ObjectCache final : public llvm::ObjectCache {
public:
  // `machine` is set up as the one that will compile. `name` labels the entries in logs.
  // `inputs` are added to each key, such as what was given to `cl::ParseCommandLineOptions`.
  ObjectCache(const jitkit_cache *cache, const llvm::TargetMachine &machine, std::string name,
              const jitkit_inputs *inputs = nullptr)
      : cache(cache), name(std::move(name)), has_profile(!!machine.getPGOOption()),
        shared(inputs ? jitkit_inputs_clone(inputs) : jitkit_inputs_new()) {
    // The table of virtual functions is in the binary that holds the backend.
    const void *backend;
    std::memcpy(&backend, static_cast<const void *>(&machine), sizeof backend);
    const std::string features = machine.getTargetFeatureString().str();
    const std::string options = detail::target_options(machine);
    jitkit_inputs *all = shared.get();
    using detail::succeeded;
    if (!(succeeded(jitkit_inputs_add_llvm_build(all, backend)) &&
          succeeded(jitkit_inputs_add_shown(all, "target", machine.getTargetTriple().str().c_str())) &&
          succeeded(jitkit_inputs_add_shown(all, "cpu", machine.getTargetCPU().str().c_str())) &&
          succeeded(jitkit_inputs_add(all, "cpu_features", features.data(), features.size())) &&
          succeeded(jitkit_inputs_add(all, "target_options", options.data(), options.size()))))
      shared.reset();
  }

  std::unique_ptr<llvm::MemoryBuffer> getObject(const llvm::Module *module) override {
    abandon(module);
    auto globals = module->global_objects();
    if (!shared || globals.begin() == globals.end()) return nullptr;
    // Writing bitcode parses the module's assembly, so the watch starts first.
    auto compile = std::make_unique<Compile>(*this, module, *globals.begin());
    const std::string code = detail::bitcode(*module);
    detail::Owned<jitkit_inputs> inputs(jitkit_inputs_clone(shared.get()));
    jitkit_lookup *lookup;
    if (!detail::succeeded(jitkit_inputs_add(inputs.get(), "code", code.data(), code.size())) ||
        !detail::succeeded(jitkit_cache_lookup(cache, "llvm-orc", name.c_str(), inputs.get(), &lookup)))
      return nullptr;
    compile->lookup.reset(lookup);

    size_t size;
    if (const auto *data = static_cast<const char *>(jitkit_lookup_payload(lookup, &size))) {
      detail::succeeded(jitkit_lookup_accept(lookup));
      return llvm::MemoryBuffer::getMemBufferCopy({data, size},
                                                  module->getModuleIdentifier() + "-jitted-objectbuffer");
    }
    if (const char *reason = has_profile ? "its target machine reads a profile" : detail::refusal(*module)) {
      detail::succeeded(jitkit_lookup_refuse(lookup, reason));
      return nullptr;
    }
    std::lock_guard<std::mutex> guard(mutex);
    compiles[module] = std::move(compile);
    return nullptr;
  }

  void notifyObjectCompiled(const llvm::Module *module, llvm::MemoryBufferRef object) override {
    std::unique_ptr<Compile> compile = take(module);
    if (compile && !compile->errors.saw_error())
      detail::succeeded(
          jitkit_lookup_save(compile->lookup.get(), object.getBufferStart(), object.getBufferSize()));
  }

  // Releases the lock of a compile that failed. Destroying the module does so too, and ORC's layers
  // destroy it at once. Only a host that keeps a failed module has to call this.
  void abandon(const llvm::Module *module) { take(module); }

private:
  // A miss that waits for its object. LLVM announces no failure, but it does announce the end of a
  // global, and so of its module.
  struct Compile final : llvm::CallbackVH {
    ObjectCache &owner;
    const llvm::Module *module;
    detail::ErrorWatch errors;
    detail::Owned<jitkit_lookup> lookup;

    Compile(ObjectCache &owner, const llvm::Module *module, const llvm::Value &global)
        : CallbackVH(&global), owner(owner), module(module), errors(module->getContext()) {}
    void deleted() override { owner.abandon(module); }
  };

  std::unique_ptr<Compile> take(const llvm::Module *module) {
    std::lock_guard<std::mutex> guard(mutex);
    auto node = compiles.extract(module);
    return node ? std::move(node.mapped()) : nullptr;
  }

  const jitkit_cache *cache;
  const std::string name;
  const bool has_profile;
  detail::Owned<jitkit_inputs> shared;
  std::mutex mutex;
  std::map<const llvm::Module *, std::unique_ptr<Compile>> compiles;
};

} // namespace jitkit

#endif
