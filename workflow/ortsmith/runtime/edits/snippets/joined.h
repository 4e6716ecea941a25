// Whether each node of a saved optimization still has an edge to another of them.
template <typename Nodes>
static bool AreJoined(const Nodes& nodes) {
  auto touches = [&](auto begin, auto end) {
    for (; begin != end; ++begin) {
      for (const auto* node : nodes) {
        if (node == &*begin) return true;
      }
    }
    return false;
  };
  int present = 0, alone = 0;
  for (const auto* node : nodes) {
    if (!node) continue;
    ++present;
    alone += !touches(node->InputNodesBegin(), node->InputNodesEnd()) &&
             !touches(node->OutputNodesBegin(), node->OutputNodesEnd());
  }
  return present == 1 || !alone;
}
