// Folds a patch of pixels into kCount vectors of channels.
template <bool kIsLargest, int kCount>
ORTSMITH_INLINE void FoldVectors(const Patch& patch, Index channel) {
  constexpr Index kRun = 128;  // sums of sums lose less than one long sum
  const Vector start = Splat(kIsLargest ? -__builtin_inff() : 0);
  Vector totals[kCount];
  ORTSMITH_UNROLLED for (int v = 0; v < kCount; ++v) totals[v] = start;
  ORTSMITH_ROLLED for (Index y = 0; y < patch.pixels.count[0]; ++y) {
    const float* from = patch.input + y * patch.pixels.step[0] + channel;
    ORTSMITH_ROLLED for (Index left = patch.pixels.count[1]; left > 0; left -= kRun) {
      Vector sums[kCount] = {};
      ORTSMITH_ROLLED for (Index x = Least(left, kRun); x; --x, from += patch.pixels.step[1]) {
        ORTSMITH_UNROLLED for (int v = 0; v < kCount; ++v) {
          if (kIsLargest) totals[v] = AtLeast(totals[v], Load(from + v * kLanes));
          if (!kIsLargest) sums[v] += Load(from + v * kLanes);
        }
      }
      ORTSMITH_UNROLLED for (int v = 0; v < kCount && !kIsLargest; ++v) totals[v] += sums[v];
    }
  }
  ORTSMITH_UNROLLED for (int v = 0; v < kCount; ++v) {
    Store(patch.output + channel + v * kLanes, kIsLargest ? totals[v] : totals[v] / patch.divisor);
  }
}

template <bool kIsLargest>
ORTSMITH_INLINE void FoldChannels(const Patch& patch) {
  Index channel = 0;
  ORTSMITH_ROLLED for (; channel + 4 * kLanes <= patch.channels; channel += 4 * kLanes) {
    FoldVectors<kIsLargest, 4>(patch, channel);
  }
  ORTSMITH_ROLLED for (; channel < patch.channels; channel += kLanes) {
    FoldVectors<kIsLargest, 1>(patch, Least(channel, patch.channels - kLanes));
  }
}

static void Fold(const Patch& patch) { patch.divisor == 0 ? FoldChannels<true>(patch) : FoldChannels<false>(patch); }
