/* `cargo xtask codegen` writes this file from the Rust source: do not edit it. */

#ifndef JITKIT_REFNANNY_H
#define JITKIT_REFNANNY_H

#include <stdbool.h>
#include <stdint.h>

/*
 The functions that checked code calls. None of them unwinds.

 With a null context, they pass through: the real count changes, and nothing is checked. Only the
 low 32 bits of a line are read, so a caller may declare it as an `int`.
 */
typedef struct {
  /*
   Increments the object's count, and records the reference.
   */
  void (*INCREF)(void *context, void *object, intptr_t line);
  /*
   Records a release, and decrements the object's count only if the reference was held.
   */
  void (*DECREF)(void *context, void *object, intptr_t line);
  /*
   Records a reference that was acquired.
   */
  void (*GOTREF)(void *context, void *object, intptr_t line);
  /*
   Records a reference that was given away.
   */
  void (*GIVEREF)(void *context, void *object, intptr_t line);
  /*
   Starts a context. Both strings must stay valid until it is finished.
   */
  void *(*SetupContext)(const char *function, intptr_t line, const char *file);
  /*
   Ends the context, reports its faults, and sets the pointer to null.
   */
  void (*FinishContext)(void **context);
} RefNannyApi;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/*
 The table. Call `refnanny_init` before you use it.
 */
extern const RefNannyApi RefNannyAPI;

/*
 Gives the checker the runtime's functions. Returns false, and changes nothing, if one of the
 first three is null or if it has been called before.

 `type_name` is called when an object is acquired. It must not use the table, and its result must
 stay valid even if the object does not.

 `report` hears of each call that had faults, as text and as JSON; `is_new` is
 false if earlier calls had all the same ones. If it is null, new reports go to standard error.

 # Safety

 The functions must accept any object that is passed to the table, on any thread that uses it.
 */
bool refnanny_init(void (*increment)(void *object),
                   void (*decrement)(void *object),
                   const char *(*type_name)(void *object),
                   void (*report)(const char *text, const char *json, bool is_new));

/*
 How many calls have had faults so far.
 */
uint64_t refnanny_faulty_calls(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* JITKIT_REFNANNY_H */
