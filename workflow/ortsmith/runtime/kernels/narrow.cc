// Products in 16-bit integers, of which x86 multiplies twice as many at a time as floats.
constexpr bool kNarrow = true;
#define ORTSMITH_NO_FALLBACK
#include "blocks.h"

namespace ortsmith {
namespace {

void NarrowWeights(const float* packed, Index depth, Index columns, float* narrowed) {
  float* scales = narrowed + RoundUp(columns, kPanel) * Terms(depth);
  for (Index column = 0; column < columns; column += kPanel) {
    ORTSMITH_WIDEST(NarrowPanel)(packed + column * depth, depth, Least(kPanel, columns - column),
                                 narrowed + column * Terms(depth), scales + column);
  }
}

}  // namespace

const Narrowing* NarrowKernels() {
#ifdef __x86_64__
  static constexpr Narrowing kNarrowing = {NarrowWeights, MultiplyPart};
  if (ProcessorLanes() >= 8) return &kNarrowing;
#endif
  return nullptr;
}

}  // namespace ortsmith
