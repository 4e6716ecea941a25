// Compiles the file that ORTSMITH_LOOPS names once for each vector width of the target.
#include "kernels.h"

#define ORTSMITH_PRAGMA(text) _Pragma(#text)
#define ORTSMITH_INLINE static inline __attribute__((always_inline))
#define ORTSMITH_UNROLLED ORTSMITH_PRAGMA(GCC unroll 32)
#ifdef __clang__
#define ORTSMITH_ROLLED ORTSMITH_PRAGMA(clang loop unroll(disable) vectorize(disable))
#define ORTSMITH_TARGET(name) ORTSMITH_PRAGMA(clang attribute push(__attribute__((target(name))), apply_to = function))
#define ORTSMITH_END_TARGET ORTSMITH_PRAGMA(clang attribute pop)
#else
#define ORTSMITH_ROLLED ORTSMITH_PRAGMA(GCC unroll 1)
#define ORTSMITH_TARGET(name) ORTSMITH_PRAGMA(GCC push_options) ORTSMITH_PRAGMA(GCC target(name))
#define ORTSMITH_END_TARGET ORTSMITH_PRAGMA(GCC pop_options)
#endif
// The usual function sets errno, so it is never vectorized.
#if __has_builtin(__builtin_elementwise_sqrt)
#define ORTSMITH_ROOT __builtin_elementwise_sqrt
#else
#define ORTSMITH_ROOT __builtin_sqrtf
#endif

namespace ortsmith::lanes4 {
#ifdef __aarch64__
constexpr int kLanes = 4, kRegisters = 32;
#else
constexpr int kLanes = 4, kRegisters = 16;
#endif
#include "vector.inc"
#include ORTSMITH_LOOPS
}  // namespace ortsmith::lanes4

#ifdef __x86_64__

ORTSMITH_TARGET("avx2,fma")
namespace ortsmith::lanes8 {
constexpr int kLanes = 8, kRegisters = 16;
#include "vector.inc"
#include ORTSMITH_LOOPS
}  // namespace ortsmith::lanes8
ORTSMITH_END_TARGET

// No emulator has AVX-512, so tests run the same loops on pairs of AVX2 registers.
#ifdef ORTSMITH_PAIRED_REGISTERS
ORTSMITH_TARGET("avx2,fma")
#else
ORTSMITH_TARGET("avx512f,avx512bw,avx2,fma")
#endif
namespace ortsmith::lanes16 {
constexpr int kLanes = 16, kRegisters = 32;
#include "vector.inc"
#include ORTSMITH_LOOPS
}  // namespace ortsmith::lanes16
ORTSMITH_END_TARGET

namespace ortsmith {
Index ProcessorLanes();
}
// The version of `name` for the widest vectors that the processor has, up to `lanes` floats.
#ifdef ORTSMITH_NO_FALLBACK
#define ORTSMITH_UP_TO(lanes, name) (Least(lanes, ProcessorLanes()) >= 16 ? lanes16::name : lanes8::name)
#else
#define ORTSMITH_UP_TO(lanes, name)                      \
  (Least(lanes, ProcessorLanes()) >= 16  ? lanes16::name \
   : Least(lanes, ProcessorLanes()) >= 8 ? lanes8::name  \
                                         : lanes4::name)
#endif

#else
#define ORTSMITH_UP_TO(lanes, name) lanes4::name
#endif
#define ORTSMITH_WIDEST(name) ORTSMITH_UP_TO(16, name)
