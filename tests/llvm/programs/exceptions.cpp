// Exceptions that unwind through the module's frames, from its own code and from the C++ library.
#include <cstdio>
#include <stdexcept>
#include <vector>

struct Own : std::runtime_error {
  using runtime_error::runtime_error;
};
struct Guard {
  int depth;
  ~Guard() { std::printf("unwind %d\n", depth); }
};

__attribute__((noinline)) void descend(int depth) {
  Guard guard{depth};
  if (depth == 0) throw Own("at the bottom");
  descend(depth - 1);
}

__attribute__((weak)) int replaceable() { return 9; }

int main(int argc, char **) {
  try {
    descend(2);
  } catch (const std::runtime_error &error) {
    std::printf("caught %s\n", error.what());
  }
  try {
    return std::vector<int>(1).at(argc + 5);
  } catch (const std::out_of_range &) {
    std::printf("caught out of range, %d\n", replaceable());
  }
}
