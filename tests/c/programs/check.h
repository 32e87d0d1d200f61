/* Assertions for the test programs. */

#include <jitkit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void expect_at(int line, bool holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "line %d: %s\n", line, what);
  exit(1);
}

static inline void fails_at(int line, jitkit_error *error, const char *part) {
  expect_at(line, error && strstr(jitkit_error_message(error), part), jitkit_error_message(error));
  jitkit_error_free(error);
}

static inline void ok_at(int line, jitkit_error *error) {
  expect_at(line, !error, jitkit_error_message(error));
}

#define EXPECT(condition) expect_at(__LINE__, (condition), #condition)
#define OK(call) ok_at(__LINE__, (call))
#define FAILS(call, part) fails_at(__LINE__, (call), (part))
