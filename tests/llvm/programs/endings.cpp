// Forks, and then ends in the way that its argument names.
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

struct Guard {
  ~Guard() { std::puts("unwound"); }
};

static pthread_t first;

static void *outlive(void *argument) {
  pthread_join(first, nullptr);
  std::printf("outlived main, with %s\n", static_cast<char *>(argument));
  return nullptr;
}

int main(int, char **argv) {
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  pthread_atfork([] { std::puts("before fork"); }, nullptr, [] { std::puts("in the child"); });
  std::at_quick_exit([] { std::puts("at_quick_exit"); });
  std::atexit([] { std::puts("atexit"); });
  std::set_terminate([] { std::puts("terminate"), std::exit(9); });
  if (fork() == 0) return 0;
  wait(nullptr);

  Guard guard;
  if (*argv[1] == 'q') std::quick_exit(4);
  if (*argv[1] == 't') throw 1;
  pthread_t second;
  first = pthread_self();
  pthread_create(&second, nullptr, outlive, argv[1]);
  pthread_exit(nullptr);
}
