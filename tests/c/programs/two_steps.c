/* The two-step call and the settings. It starts in an empty folder. */

#define _POSIX_C_SOURCE 200809L
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

static jitkit_cache *cache;

static jitkit_lookup *look_up(const char *unit, const char *flags) {
  jitkit_inputs *inputs = jitkit_inputs_new();
  jitkit_lookup *found;
  OK(jitkit_inputs_add_shown(inputs, "level", flags));
  OK(jitkit_cache_lookup(cache, "toy", unit, inputs, &found));
  jitkit_inputs_free(inputs);
  return found;
}

static bool holds(const jitkit_lookup *found, const char *text) {
  size_t size;
  const void *payload = jitkit_lookup_payload(found, &size);
  return payload && size == strlen(text) && !memcmp(payload, text, size);
}

static void save(jitkit_lookup *found, const char *text) {
  OK(jitkit_lookup_save(found, text, strlen(text)));
  jitkit_lookup_free(found);
}

static void a_saved_payload_hits_until_an_input_changes(void) {
  save(look_up("hit", "-O1"), "one");
  jitkit_lookup *found = look_up("hit", "-O1");
  EXPECT(jitkit_lookup_state(found) == JITKIT_STATE_HIT && !jitkit_lookup_miss(found));
  OK(jitkit_lookup_accept(found));
  EXPECT(jitkit_lookup_state(found) == JITKIT_STATE_DONE && holds(found, "one"));
  jitkit_lookup_free(found);

  found = look_up("hit", "-O2");
  EXPECT(!strcmp(jitkit_lookup_miss(found), "level changed from \"-O1\" to \"-O2\""));
  OK(jitkit_lookup_save(found, NULL, 0));
  jitkit_lookup_free(found);
  found = look_up("hit", "-O2");
  EXPECT(holds(found, ""));
  jitkit_lookup_free(found);
}

static void a_rejected_payload_is_replaced_and_a_refused_one_is_not_stored(void) {
  save(look_up("reject", ""), "old");
  jitkit_lookup *found = look_up("reject", "");
  OK(jitkit_lookup_reject(found, "it does not link"));
  EXPECT(!jitkit_lookup_payload(found, NULL) && strstr(jitkit_lookup_miss(found), "does not link"));
  save(found, "new");
  found = look_up("reject", "");
  EXPECT(holds(found, "new"));
  jitkit_lookup_free(found);

  for (int round = 0; round < 2; round++) {
    found = look_up("refuse", "");
    OK(jitkit_lookup_refuse(found, "it holds an address"));
    jitkit_lookup_free(found);
  }
}

static jitkit_lookup *with_header(const char *content) {
  jitkit_lookup *found = look_up("depend", "");
  while (jitkit_lookup_state(found) == JITKIT_STATE_ASKING) {
    EXPECT(!strcmp(jitkit_lookup_question(found), "a.h"));
    FAILS(jitkit_lookup_save(found, "", 0), "asking for a dependency");
    OK(jitkit_lookup_answer(found, content, content ? strlen(content) : 0));
  }
  return found;
}

static void each_value_of_a_dependency_has_its_own_entry(void) {
  const char *contents[] = {"1", "", NULL}, *results[] = {"one", "empty", "absent"};
  for (int i = 0; i < 3; i++) {
    jitkit_lookup *found = with_header(contents[i]);
    OK(jitkit_lookup_depend(found, "a.h", contents[i], contents[i] ? strlen(contents[i]) : 0));
    save(found, results[i]);
  }
  for (int i = 0; i < 3; i++) {
    jitkit_lookup *found = with_header(contents[i]);
    EXPECT(holds(found, results[i]));
    jitkit_lookup_free(found);
  }
}

static void *compile_once(void *unused) {
  (void)unused;
  jitkit_lookup *found = look_up("threads", "");
  if (holds(found, "shared")) {
    jitkit_lookup_free(found);
    return NULL;
  }
  nanosleep(&(struct timespec){.tv_nsec = 30000000}, NULL);
  save(found, "shared");
  return &cache;
}

static void *give_up(void *found) {
  jitkit_lookup_adopt(found);
  jitkit_lookup_free(found);
  return NULL;
}

static void a_miss_moves_to_another_thread_and_then_one_waiter_compiles(void) {
  pthread_t threads[5];
  jitkit_lookup *held = look_up("threads", "");
  for (int i = 0; i < 5; i++) pthread_create(&threads[i], NULL, i < 4 ? compile_once : give_up, held);
  int compiles = 0;
  for (int i = 0; i < 5; i++) {
    void *compiled;
    pthread_join(threads[i], &compiled);
    compiles += compiled != NULL;
  }
  EXPECT(compiles == 1);
}

static void wrong_use_is_an_error_that_changes_nothing(void) {
  jitkit_lookup *found = look_up("wrong", ""), *other = found;
  FAILS(jitkit_lookup_accept(found), "jitkit_lookup_accept: the lookup is a miss");
  FAILS(jitkit_lookup_answer(found, "", 0), "the lookup is a miss");
  FAILS(jitkit_lookup_save(found, NULL, 1), "`data` is NULL");
  FAILS(jitkit_lookup_save(found, "", (size_t)-1), "is negative");
  FAILS(jitkit_lookup_refuse(found, NULL), "`reason` is NULL");
  OK(jitkit_lookup_save(found, "x", 1));
  FAILS(jitkit_lookup_save(found, "x", 1), "has ended");
  jitkit_lookup_free(found);

  FAILS(jitkit_cache_lookup(cache, "toy", "\xff", NULL, &other), "`unit` is not UTF-8");
  EXPECT(!other);
  FAILS(jitkit_cache_lookup(cache, "toy", "f", NULL, &other), "`inputs` is NULL");
  FAILS(jitkit_cache_open(NULL, NULL), "`out` is NULL");
  FAILS(jitkit_lookup_accept(NULL), "`lookup` is NULL");
  jitkit_lookup_free(NULL);
}

static void reopen(jitkit_settings *settings) {
  jitkit_cache_free(cache);
  OK(jitkit_cache_open(settings, &cache));
  jitkit_settings_free(settings);
}

static void a_default_yields_to_the_environment_which_yields_to_a_choice(void) {
  const char *folders[] = {"user", "default", "chosen"};
  setenv("JITKIT_CACHE_DIR", "user", 1);
  for (int i = 0; i < 3; i++) {
    jitkit_settings *settings = jitkit_settings_new(i != 1);
    OK(jitkit_settings_set_default(settings, "JITKIT_CACHE_DIR", "default"));
    if (i == 2) OK(jitkit_settings_set(settings, "JITKIT_CACHE_DIR", "chosen"));
    FAILS(jitkit_settings_set(settings, "JITKIT_CACHE_SIZE", "1G"), "is not a setting");
    FAILS(jitkit_settings_set(settings, "JITKIT_CACHE_MAX_SIZE", "lots"), "it takes a size");
    EXPECT(access(folders[i], F_OK) != 0);
    reopen(settings);
    save(look_up("settings", ""), "x");
    EXPECT(access(folders[i], F_OK) == 0);
  }
  jitkit_cache *none;
  setenv("JITKIT_CACHE", "maybe", 1);
  FAILS(jitkit_cache_open(NULL, &none), "JITKIT_CACHE is \"maybe\"");
  unsetenv("JITKIT_CACHE");
}

static void *look_up_held(void *unused) {
  (void)unused;
  return look_up("held", "");
}

static void a_wait_ends_at_the_lock_timeout(void) {
  jitkit_settings *settings = jitkit_settings_new(true);
  OK(jitkit_settings_set_lock_timeout(settings, 20));
  OK(jitkit_settings_set_fetch_ahead(settings, true));
  reopen(settings);
  jitkit_lookup *held = look_up("held", "");
  pthread_t thread;
  void *other;
  pthread_create(&thread, NULL, look_up_held, NULL);
  pthread_join(thread, &other);
  EXPECT(jitkit_lookup_state(other) == JITKIT_STATE_MISS);
  jitkit_lookup_free(other);

  /* A lookup outlives its cache. */
  jitkit_cache_free(cache);
  cache = NULL;
  save(held, "late");
}

int main(void) {
  alarm(60); /* A lock that was kept would make a lookup wait for minutes. */
  reopen(NULL);
  a_saved_payload_hits_until_an_input_changes();
  a_rejected_payload_is_replaced_and_a_refused_one_is_not_stored();
  each_value_of_a_dependency_has_its_own_entry();
  a_miss_moves_to_another_thread_and_then_one_waiter_compiles();
  wrong_use_is_an_error_that_changes_nothing();

  jitkit_llvm_compiler *compiler;
  FAILS(jitkit_llvm_compiler_new(cache, NULL, &compiler), "load LLVM 14 or later");

  a_default_yields_to_the_environment_which_yields_to_a_choice();
  a_wait_ends_at_the_lock_timeout();
  jitkit_finish();
  puts("passed");
}
