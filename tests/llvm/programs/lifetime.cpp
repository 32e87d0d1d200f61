// Prints the order of static constructors, destructors and exit handlers.
#include <cstdio>
#include <cstdlib>

struct Noisy {
  const char *name;
  Noisy(const char *name) : name(name) { std::printf("make %s\n", name); }
  ~Noisy() { std::printf("drop %s\n", name); }
};

Noisy first("first"), second("second");
__attribute__((constructor(200))) void late() { std::puts("constructor 200"); }
__attribute__((constructor(101))) void early() { std::puts("constructor 101"); }
__attribute__((destructor(101))) void last() { std::puts("destructor 101"); }
__attribute__((destructor(200))) void sooner() { std::puts("destructor 200"); }

static void listed() { std::puts("init_array 150"); }
__attribute__((used, section(".init_array.00150"))) static void (*entry)() = listed;

static void before() { std::puts("preinit_array"); }
static void one() { std::puts("older section 1"); }
static void two() { std::puts("older section 2"); }
__attribute__((used, section(".preinit_array"))) static void (*preinit)() = before;
__attribute__((used, aligned(8), section(".ctors.65375"))) static void (*ctors[])() = {one, two};
__attribute__((used, aligned(8), section(".dtors.65375"))) static void (*dtors[])() = {one, two};

__attribute__((constructor(300))) void with_arguments(int argc, char **argv, char **envp) {
  std::printf("constructor sees %d %s %d\n", argc, argv[argc - 1], envp[0] != nullptr);
}

int main(int argc, char **argv) {
  static Noisy local("local");
  std::atexit([] { std::puts("atexit"); });
  for (int i = 1; i < argc; i++) std::printf("argument %s\n", argv[i]);
  if (argc > 2) std::exit(7);
  return 3;
}
