// Which instruction sets an x86-64 processor has, and its operating system saves the registers of.
// `__builtin_cpu_supports` would say that there are none in a module that zig has linked.
#pragma once

#include <cpuid.h>

namespace uieplug {

struct Processor {
  bool has_avx2 = false, has_avx512 = false;

  Processor() {
    const auto all = [](unsigned found, unsigned wanted) { return (found & wanted) == wanted; };
    unsigned a, b, c, d, saved;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !all(c, bit_OSXSAVE | bit_AVX | bit_FMA)) return;
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d)) return;
    asm("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    constexpr unsigned kYmmRegisters = 0x06, kZmmRegisters = 0xe0;
    has_avx2 = all(saved, kYmmRegisters) && all(b, bit_AVX2);
    has_avx512 = has_avx2 && all(saved, kZmmRegisters) &&
                 all(b, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL);
  }
};

}  // namespace uieplug
