// Layer normalization, and attention that never holds more than a few rows of its scores.
#define ORTSMITH_LOOPS "rows.inc"
#include "each_width.h"

namespace ortsmith {
namespace {

void Pack(const Matrices& matrices, Index number, Index depth, Index columns, float* packed) {
  const float* input = matrices.starts.data + Locate(matrices.starts, number);
  for (Index column = 0; column < columns; column += kPanel) {
    const Index width = Least(kPanel, columns - column);
    CopyMatrix(input + column * matrices.column_step, matrices.row_step, matrices.column_step, depth, width,
               packed + column * depth, width);
  }
  for (Index at = 0; at < kPanel; ++at) packed[depth * columns + at] = 0;
}

}  // namespace

void Normalize(Host host, const Normalization& it, const Program& program) {
  const auto normalize = ORTSMITH_UP_TO(it.columns, NormalizeRow);
  Spread(host, it.rows, TasksFor(host, it.rows, 8 * it.rows * it.columns), [&](Index row, Index end, Index) {
    for (; row < end; ++row) {
      normalize(it, row);
      Run(program, row * it.columns, it.columns, it.output + row * it.columns);
    }
  });
}

void Attend(Host host, const Attention& it, const Program& program) {
  constexpr Index kMostRows = 96, kScores = 1 << 15;
  const Index step = RoundUp(it.keys, 2 * kPanel), block = Least(kMostRows, Most(12, kScores / step / 6 * 6));
  const Index keys_size = PackedSize(it.depth, it.keys), values_size = PackedSize(it.keys, it.columns);
  // Narrowing the keys and values pays only if many rows use them.
  const Narrowing* narrowing = it.rows >= kMostRows ? it.narrowing : nullptr;
  const Index narrow_size = narrowing ? NarrowSize(it.depth, it.keys) + NarrowSize(it.keys, it.columns) : 0;
  const Index lines = it.batch * it.rows, each = keys_size + values_size + narrow_size + Least(block, it.rows) * step;
  const Index tasks = TasksFor(host, lines, (lines + 8 * it.batch) * it.keys * (it.depth + it.columns + 16));
  float* scratch = Borrow(host, tasks * each);
  const auto exponentiate = ORTSMITH_WIDEST(ExponentiateRow);
  const auto scale = ORTSMITH_WIDEST(ScaleRow);
  Spread(host, lines, tasks, [&](Index line, Index end, Index task) {
    float *keys = scratch + task * each, *values = keys + keys_size, *narrow_keys = values + values_size;
    float *narrow_values = narrow_keys + NarrowSize(it.depth, it.keys), *scores = narrow_keys + narrow_size,
          shares[kMostRows];
    const auto multiply = [&](Product product, const float* narrowed) {
      if (narrowing) product.weights = narrowed, product.narrowing = narrowing;
      Multiply(host.Alone(), product);
    };
    for (Index packed = -1, count; line < end; line += count) {
      const Index number = line / it.rows, row = line % it.rows;
      count = Least(block, Least(it.rows - row, end - line));
      if (number != packed) {
        Pack(it.key, packed = number, it.depth, it.keys, keys);
        Pack(it.value, number, it.keys, it.columns, values);
        if (narrowing) narrowing->weights(keys, it.depth, it.keys, narrow_keys);
        if (narrowing) narrowing->weights(values, it.keys, it.columns, narrow_values);
      }
      const float* query = it.query.starts.data + Locate(it.query.starts, number) + row * it.query.row_step;
      float* output =
          const_cast<float*>(it.output.starts.data) + Locate(it.output.starts, number) + row * it.output.row_step;
      multiply(Product::Plain(query, count, it.query.row_step, it.depth, keys, it.keys, scores, step), narrow_keys);
      for (Index r = 0; r < count; ++r) {
        Run(program, (line + r) * it.keys, it.keys, scores + r * step);
        shares[r] = 1 / exponentiate(scores + r * step, it.keys);
        if (it.shares) scale(scores + r * step, shares[r], it.shares + (line + r) * it.keys, it.keys);
      }
      multiply(Product::Plain(scores, count, step, it.keys, values, it.columns, output, it.output.row_step),
               narrow_values);
      for (Index r = 0; r < count; ++r, output += it.output.row_step) scale(output, shares[r], output, it.columns);
    }
  });
}

}  // namespace ortsmith
