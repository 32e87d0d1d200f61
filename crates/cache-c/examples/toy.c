#include <jitkit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(jitkit_error *error) {
  if (!error) return;
  fprintf(stderr, "%s\n", jitkit_error_message(error));
  exit(1);
}

int main(void) {
  const char *source = "pi * r * r";
  jitkit_cache *cache;
  check(jitkit_cache_open(NULL, &cache));

  jitkit_inputs *inputs = jitkit_inputs_new();
  check(jitkit_inputs_add(inputs, "code", source, strlen(source)));
  check(jitkit_inputs_add_shown(inputs, "compiler_version", "1.0"));

  jitkit_lookup *found;
  check(jitkit_cache_lookup(cache, "toy", "area", inputs, &found));
  size_t size;
  const char *code = jitkit_lookup_payload(found, &size);
  if (code) {
    printf("loaded: %.*s\n", (int)size, code);
    check(jitkit_lookup_accept(found));
  } else {
    printf("compiling: %s\n", jitkit_lookup_miss(found));
    code = "mul r, r; mul pi"; /* Your compiler goes here. */
    check(jitkit_lookup_save(found, code, strlen(code)));
  }

  jitkit_lookup_free(found);
  jitkit_inputs_free(inputs);
  jitkit_cache_free(cache);
}
