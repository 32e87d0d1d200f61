// Thread-local variables of each kind, in three threads one after the other.
#include <cstdint>
#include <cstdio>
#include <mutex>
#include <string>
#include <thread>

thread_local int counter = 40;
thread_local struct { char tag; long cells[4]; } table = {'t', {1, 2, 3, 4}};
alignas(128) static thread_local char aligned[3];
template <class T> thread_local T generic = T(5);

struct Named {
  std::string text = "a text that is too long to be stored inline";
  ~Named() { std::printf("drop %zu\n", text.size()); }
};
thread_local Named named;

__attribute__((noinline)) long *choose(bool which) { return which ? &table.cells[1] : &table.cells[3]; }
volatile std::uintptr_t address;

void work(int step) {
  std::once_flag flag; // It goes through native thread-locals of the C++ library.
  std::call_once(flag, [=] { std::printf("once %d\n", step); });
  for (int i = 0; i < step; i++) counter += ++*choose(i & 1);
  generic<long> += step;
  named.text.append(step, '!');
  address = reinterpret_cast<std::uintptr_t>(&aligned[1]) + 127;
  std::printf("%d %c %ld %ld %ld %d %d\n", counter, table.tag, table.cells[1], table.cells[3],
              generic<long>, aligned[2]++, int(address % 128));
}

int main() {
  work(1);
  std::thread(work, 2).join();
  std::thread(work, 3).join();
  work(4);
}
