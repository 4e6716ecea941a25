// Decision trees. models/fused/forests.py writes their tables.
#pragma once

#include "kernels.h"

namespace ortsmith {

// A place in a tree is the number of a split, or the complement of the number of a leaf.
struct Split {
  uint32_t feature;  // twice its number, and 1 more if NaN counts as low
  float threshold;
  int32_t next[2];  // for a value above the threshold, and for a low one
};

struct Tree {
  int32_t root;
  uint32_t first_target;
};

struct Forest {
  const Tree* trees;
  const Split* splits;
  const float* leaves;
  Index tree_count, split_count, leaf_count;
  Index votes;  // of each leaf, for its tree's first target and the next ones
  Index targets;
};

// Adds to `sums` the votes for each row, in the order of the trees. False if a table or a row is too short.
bool Vote(Host host, const Forest& forest, const float* input, Index rows, Index features, float* sums);

}  // namespace ortsmith
