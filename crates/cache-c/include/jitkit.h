/* `cargo xtask codegen` writes this file from the Rust source: do not edit it. */

/*
 * jitkit's compile cache.
 *
 * - A function that can fail returns NULL, or an error that the caller frees. Nothing unwinds.
 * - Each handle is freed once, by its own `_free`, which also takes NULL. No function takes over
 *   a handle, and each copies the bytes and texts that it keeps. Names are UTF-8.
 * - A handle can move between threads. Where it is passed as `const`, threads may share it.
 * - The functions with `llvm` in their names exist on Linux only.
 */

#ifndef JITKIT_H
#define JITKIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define JITKIT_VERSION "0.1.0"

#if defined(__GNUC__)
#define JITKIT_MUST_USE __attribute__((warn_unused_result))
#else
#define JITKIT_MUST_USE
#endif

// Where an object came from.
typedef enum jitkit_llvm_origin {
  // From the cache.
  JITKIT_LLVM_ORIGIN_LOADED,
  // From the compiler.
  JITKIT_LLVM_ORIGIN_COMPILED,
  // From the compiler, as it will every time.
  JITKIT_LLVM_ORIGIN_UNCACHABLE,
  // From nowhere yet: it waits for `jitkit_llvm_object_compile`.
  JITKIT_LLVM_ORIGIN_PENDING,
} jitkit_llvm_origin;

// What a lookup waits for.
typedef enum jitkit_state {
  // It has a payload, to accept or reject.
  JITKIT_STATE_HIT,
  // The caller is to compile, and then to save or refuse.
  JITKIT_STATE_MISS,
  // It needs the present value of a dependency. Only an entry that was saved with some asks.
  JITKIT_STATE_ASKING,
  // Nothing: it has been accepted, saved or refused.
  JITKIT_STATE_DONE,
} jitkit_state;

// An open cache. Any number of threads may use it at once.
typedef struct jitkit_cache jitkit_cache;

// A wrong argument or setting, or a failure of LLVM. Trouble in the cache is never an error.
typedef struct jitkit_error jitkit_error;

// All that shapes a compile's result, by name. A name that is added twice keeps both values.
typedef struct jitkit_inputs jitkit_inputs;

// Turns LLVM modules into object files, through a cache. Any number of threads may use it at once.
typedef struct jitkit_llvm_compiler jitkit_llvm_compiler;

// A module's object file, or the right to compile it.
typedef struct jitkit_llvm_object jitkit_llvm_object;

// One lookup. After a miss it holds the lock, until it is saved, refused or freed.
typedef struct jitkit_lookup jitkit_lookup;

// The choices that make a cache.
typedef struct jitkit_settings jitkit_settings;

// One function of LLVM's C API.
typedef struct jitkit_llvm_function {
  // Its name. NULL ends a list.
  const char *name;
  // Its address.
  void (*address)(void);
} jitkit_llvm_function;

// The pipeline and the target machine. Start from `jitkit_llvm_default_options`.
typedef struct jitkit_llvm_options {
  // As for `opt -passes=`. An empty one runs no optimizer.
  const char *pipeline;
  // NULL means this machine, whose `cpu` and `features` then stand in for NULL too.
  const char *triple;
  // As for `LLVMCreateTargetMachine`.
  const char *cpu;
  // As for `LLVMCreateTargetMachine`.
  const char *features;
  // An `LLVMCodeGenOptLevel`.
  int level;
  // An `LLVMRelocMode`.
  int relocation;
  // An `LLVMCodeModel`.
  int code_model;
  // NULL, or more inputs for each key, such as what was given to `LLVMParseCommandLineOptions`.
  const struct jitkit_inputs *inputs;
  // NULL for an LLVM that is a shared library. For a static one, see `jitkit/llvm_linked.h`.
  const struct jitkit_llvm_function *functions;
} jitkit_llvm_options;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Opens the cache. With NULL for `settings`, it follows the environment.
JITKIT_MUST_USE
struct jitkit_error *jitkit_cache_open(const struct jitkit_settings *settings,
                                       struct jitkit_cache **out);

// Frees a cache. Lookups and compilers that were made from it stay valid.
void jitkit_cache_free(struct jitkit_cache *cache);

// Waits for uploads, and writes the counts of hits and misses. `exit` does so by itself; call this
// before `_exit` or `exec`.
void jitkit_finish(void);

// What went wrong. The text lives as long as the error.
const char *jitkit_error_message(const struct jitkit_error *error);

// Frees an error.
void jitkit_error_free(struct jitkit_error *error);

// No inputs yet.
struct jitkit_inputs *jitkit_inputs_new(void);

// Adds bytes. Only their hash is kept, so they may be a secret.
JITKIT_MUST_USE
struct jitkit_error *jitkit_inputs_add(struct jitkit_inputs *inputs,
                                       const char *name,
                                       const void *data,
                                       size_t size);

// Adds a text that is fit to store and log, so that a miss can say how it changed.
JITKIT_MUST_USE
struct jitkit_error *jitkit_inputs_add_shown(struct jitkit_inputs *inputs,
                                             const char *name,
                                             const char *value);

// A copy of `inputs`, to add more to.
struct jitkit_inputs *jitkit_inputs_clone(const struct jitkit_inputs *inputs);

// Frees inputs. A lookup that was made with them does not need them.
void jitkit_inputs_free(struct jitkit_inputs *inputs);

// `default<O2>` for this machine, with the models that LLVM picks for a JIT.
struct jitkit_llvm_options jitkit_llvm_default_options(void);

// Makes a compiler on the LLVM that the program has loaded. NULL for `options` means the defaults.
JITKIT_MUST_USE
struct jitkit_error *jitkit_llvm_compiler_new(const struct jitkit_cache *cache,
                                              const struct jitkit_llvm_options *options,
                                              struct jitkit_llvm_compiler **out);

// Frees a compiler. Its objects stay valid.
void jitkit_llvm_compiler_free(struct jitkit_llvm_compiler *compiler);

// Gives the object file of `module`, an `LLVMModuleRef`: loaded, or else optimized, compiled and
// saved. The module is left as it is, and stays the caller's. `name` labels it in logs.
JITKIT_MUST_USE
struct jitkit_error *jitkit_llvm_compile(const struct jitkit_llvm_compiler *compiler,
                                         const char *name,
                                         void *module,
                                         struct jitkit_llvm_object **out);

// Looks for an object by the host's own key, which must cover all that shapes the module. After a
// miss the object is pending, and holds the lock until it is compiled or freed.
JITKIT_MUST_USE
struct jitkit_error *jitkit_llvm_lookup(const struct jitkit_llvm_compiler *compiler,
                                        const char *name,
                                        const void *key,
                                        size_t key_size,
                                        struct jitkit_llvm_object **out);

// Compiles `module`, an `LLVMModuleRef`, into a pending object, and saves it. It can be tried once.
JITKIT_MUST_USE
struct jitkit_error *jitkit_llvm_object_compile(struct jitkit_llvm_object *object,
                                                void *module);

// Where the object came from.
enum jitkit_llvm_origin jitkit_llvm_object_origin(const struct jitkit_llvm_object *object);

// Why the object was compiled, or is uncachable; or NULL. The text lives as long as the object.
const char *jitkit_llvm_object_reason(const struct jitkit_llvm_object *object);

// The object file, for a host that links it itself; or NULL. It lives as long as the object.
const void *jitkit_llvm_object_data(const struct jitkit_llvm_object *object, size_t *size);

// The name of the `void (void)` that such a host calls first, for the static constructors.
const char *jitkit_llvm_object_start_symbol(const struct jitkit_llvm_object *object);

// The name of the `void (void)` that such a host calls before it frees the code, for the destructors.
const char *jitkit_llvm_object_stop_symbol(const struct jitkit_llvm_object *object);

// Adds the object to the main library of `jit`, an `LLVMOrcLLJITRef` that must outlive it.
JITKIT_MUST_USE
struct jitkit_error *jitkit_llvm_object_add(struct jitkit_llvm_object *object,
                                            void *jit);

// Links an object that has been added, and runs its static constructors, which must not throw.
JITKIT_MUST_USE struct jitkit_error *jitkit_llvm_object_start(struct jitkit_llvm_object *object);

// Frees an object. If it was started, this runs its static destructors, so its JIT must be alive.
void jitkit_llvm_object_free(struct jitkit_llvm_object *object);

// Adds the build of the LLVM that has code or data at `address`.
JITKIT_MUST_USE
struct jitkit_error *jitkit_inputs_add_llvm_build(struct jitkit_inputs *inputs,
                                                  const void *address);

// Why a module with this inline assembly cannot be cached, or NULL. The text is static.
const char *jitkit_llvm_assembly_refusal(const char *assembly, size_t size);

// Looks for the result of compiling `unit` with these inputs, first waiting for anyone who is
// compiling it. `compiler` keeps your entries apart from other compilers'.
JITKIT_MUST_USE
struct jitkit_error *jitkit_cache_lookup(const struct jitkit_cache *cache,
                                         const char *compiler,
                                         const char *unit,
                                         const struct jitkit_inputs *inputs,
                                         struct jitkit_lookup **out);

// What the lookup waits for.
enum jitkit_state jitkit_lookup_state(const struct jitkit_lookup *lookup);

// The checked bytes of a hit, or NULL. They live until the lookup is rejected or freed.
const void *jitkit_lookup_payload(const struct jitkit_lookup *lookup, size_t *size);

// Why the lookup missed, or NULL. The text lives as long as the lookup.
const char *jitkit_lookup_miss(const struct jitkit_lookup *lookup);

// Counts the payload as a hit.
JITKIT_MUST_USE struct jitkit_error *jitkit_lookup_accept(struct jitkit_lookup *lookup);

// Says why the payload cannot be used. The lookup goes on to the next layer, and at last misses.
JITKIT_MUST_USE
struct jitkit_error *jitkit_lookup_reject(struct jitkit_lookup *lookup,
                                          const char *reason);

// Stores the compiler's output, and releases the lock.
JITKIT_MUST_USE
struct jitkit_error *jitkit_lookup_save(struct jitkit_lookup *lookup,
                                        const void *data,
                                        size_t size);

// Says why the output would be wrong in another process, and releases the lock.
JITKIT_MUST_USE
struct jitkit_error *jitkit_lookup_refuse(struct jitkit_lookup *lookup,
                                          const char *reason);

// Records, before saving, what the compile found under `name`, such as a header's content. NULL
// for `data`, with a size of 0, records that it found nothing.
JITKIT_MUST_USE
struct jitkit_error *jitkit_lookup_depend(struct jitkit_lookup *lookup,
                                          const char *name,
                                          const void *data,
                                          size_t size);

// The name of the dependency that the lookup is asking for, or NULL. It lives until the answer.
const char *jitkit_lookup_question(const struct jitkit_lookup *lookup);

// Gives the dependency's present value, as for `jitkit_lookup_depend`. The lookup goes on.
JITKIT_MUST_USE
struct jitkit_error *jitkit_lookup_answer(struct jitkit_lookup *lookup,
                                          const void *data,
                                          size_t size);

// Makes the calling thread the holder of a miss's lock. Call it on a thread that takes over the
// compile and may look up other units: a thread that holds a lock never waits for another.
void jitkit_lookup_adopt(struct jitkit_lookup *lookup);

// Frees a lookup in any state, and releases its lock.
void jitkit_lookup_free(struct jitkit_lookup *lookup);

// Settings that start from the user's environment, or else from the defaults alone.
struct jitkit_settings *jitkit_settings_new(bool read_environment);

// Sets a variable, such as `JITKIT_CACHE_DIR`, whatever the environment says.
JITKIT_MUST_USE
struct jitkit_error *jitkit_settings_set(struct jitkit_settings *settings,
                                         const char *variable,
                                         const char *value);

// Sets a variable, unless the environment or `jitkit_settings_set` does.
JITKIT_MUST_USE
struct jitkit_error *jitkit_settings_set_default(struct jitkit_settings *settings,
                                                 const char *variable,
                                                 const char *value);

// Sets how long a lookup waits for someone else's compile. By default that is ten minutes.
JITKIT_MUST_USE
struct jitkit_error *jitkit_settings_set_lock_timeout(struct jitkit_settings *settings,
                                                      uint64_t milliseconds);

// With `true`, the first lookup on a remote also starts to fetch what earlier runs went on to use.
JITKIT_MUST_USE
struct jitkit_error *jitkit_settings_set_fetch_ahead(struct jitkit_settings *settings,
                                                     bool fetch_ahead);

// Frees settings. A cache that was opened with them does not need them.
void jitkit_settings_free(struct jitkit_settings *settings);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* JITKIT_H */
