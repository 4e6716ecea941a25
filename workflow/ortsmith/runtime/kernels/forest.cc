#include "forest.h"

namespace ortsmith {
namespace {

// So many rows go through one tree before the next, which keeps it in the cache.
constexpr Index kRowsTogether = 128;
constexpr Index kWorkOfATree = 200;

// Null if the way there leaves the tables, or turns back.
const float* LeafOf(const Forest& it, Index place, const float* row, Index features) {
  for (Index last = -1; place >= 0;) {
    if (place <= last || place >= it.split_count) return nullptr;
    const Split& split = it.splits[last = place];
    if (Index(split.feature / 2) >= features) return nullptr;
    const float value = row[split.feature / 2];
    place = split.next[(value <= split.threshold) | ((value != value) & split.feature)];
  }
  return ~place < it.leaf_count ? it.leaves + ~place * it.votes : nullptr;
}

bool VoteTogether(const Forest& it, const float* input, Index rows, Index features, float* sums) {
  for (const Tree* tree = it.trees; tree < it.trees + it.tree_count; ++tree) {
    if (int64_t(tree->first_target) + it.votes > it.targets) return false;
    for (Index row = 0; row < rows; ++row) {
      const float* leaf = LeafOf(it, tree->root, input + row * features, features);
      if (!leaf) return false;
      for (Index vote = 0; vote < it.votes; ++vote) sums[row * it.targets + tree->first_target + vote] += leaf[vote];
    }
  }
  return true;
}

}  // namespace

bool Vote(Host host, const Forest& it, const float* input, Index rows, Index features, float* sums) {
  bool fits = true;
  const Index work = Least(rows, kRowsTogether) * Least(it.tree_count, 1 << 15) * kWorkOfATree;
  Spread(host, rows, TasksFor(host, rows, work), [&](Index begin, Index end, Index) {
    for (Index row = begin; row < end; row += kRowsTogether) {
      if (!VoteTogether(it, input + row * features, Least(kRowsTogether, end - row), features, sums + row * it.targets))
        __atomic_store_n(&fits, false, __ATOMIC_RELAXED);
    }
  });
  return fits;
}

}  // namespace ortsmith
