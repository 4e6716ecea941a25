// How many floats the processor's vectors hold.
#ifdef __x86_64__
#include <cpuid.h>

#include "kernels.h"

namespace ortsmith {

static Index Detect() {
  constexpr unsigned kAvxState = 0x06, kAvx512State = 0xe6;
  unsigned a, b, c, d, saved;
  __cpuid(1, a, b, c, d);
  if (!(c & bit_OSXSAVE) || !(c & bit_FMA) || !__get_cpuid_count(7, 0, &a, &b, &c, &d)) return 4;
  __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
  if (!(b & bit_AVX2) || (saved & kAvxState) != kAvxState) return 4;
#ifdef ORTSMITH_PAIRED_REGISTERS
  return 16;
#endif
  return (b & bit_AVX512F) && (b & bit_AVX512BW) && (saved & kAvx512State) == kAvx512State ? 16 : 8;
}

Index ProcessorLanes() {
  static const Index lanes = Detect();
  return lanes;
}

}  // namespace ortsmith
#endif
