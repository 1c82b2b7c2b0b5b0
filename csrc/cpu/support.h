// Services that need the standard library's templates. They are compiled once, for the base
// instruction set: the linker keeps one copy of a template, and it must not be an AVX-512 one.
#pragma once

#include "../shared/call.h"

namespace uieplug {

// Uninitialised, 64-byte aligned memory that a thread reuses from call to call.
// Everything taken is given back when the Scratch goes out of scope.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;

  template <typename T = float>
  __attribute__((always_inline)) T* take(Index count) {
    return static_cast<T*>(take_bytes(count * sizeof(T)));
  }

 private:
  void* take_bytes(Index bytes);
  Index first_block_;
};

// Splits [0, count) into one run a thread. An exception in any run is thrown to the caller.
void run_in_parallel(int threads, Index count, void (*run)(const void*, Index, Index),
                     const void* work);

template <typename Work>
void parallel(int threads, Index count, const Work& work) {
  const auto run = [](const void* self, Index begin, Index end) {
    (*static_cast<const Work*>(self))(begin, end);
  };
  run_in_parallel(threads, count, run, &work);
}

// The value that sorting would put at `rank`. Reorders `values`.
float nth_smallest(float* values, Index count, Index rank);

}  // namespace uieplug
