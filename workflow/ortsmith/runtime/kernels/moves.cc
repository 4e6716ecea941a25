// Operators that only move elements. Memory limits them, so the narrowest vectors serve.
#include <cstring>

#include "kernels.h"

namespace ortsmith {
namespace {

void TransposeFours(const float* input, Index input_step, float* output, Index output_step) {
  const auto at = [&](int line) { return *reinterpret_cast<const Four*>(input + line * input_step); };
  const Four a = at(0), b = at(1), c = at(2), d = at(3);
  const Four lines[4] = {
      {a[0], b[0], c[0], d[0]}, {a[1], b[1], c[1], d[1]}, {a[2], b[2], c[2], d[2]}, {a[3], b[3], c[3], d[3]}};
  for (int line = 0; line < 4; ++line) *reinterpret_cast<Four*>(output + line * output_step) = lines[line];
}

}  // namespace

void CopyMatrix(const float* input, Index row_step, Index column_step, Index rows, Index columns, float* output,
                Index output_step) {
  constexpr Index kBlock = 64;
  if (column_step == 1) {
    for (Index row = 0; row < rows; ++row) CopyRun(output + row * output_step, input + row * row_step, columns);
  } else if (row_step == 1 && rows >= 4 && columns >= 4) {
    // The last four overlap those before them.
    for (Index top = 0; top < rows; top += kBlock) {
      for (Index left = 0; left < columns; left += kPanel) {
        for (Index y = top; y < Least(rows, top + kBlock); y += 4) {
          for (Index x = left; x < Least(columns, left + kPanel); x += 4) {
            const Index row = Least(y, rows - 4), column = Least(x, columns - 4);
            TransposeFours(input + row + column * column_step, column_step, output + row * output_step + column,
                           output_step);
          }
        }
      }
    }
  } else if (columns == 3) {  // the colours of an image
    for (Index row = 0; row < rows; ++row, input += row_step, output += output_step) {
      output[0] = input[0], output[1] = input[column_step], output[2] = input[2 * column_step];
    }
  } else {
    for (Index row = 0; row < rows; ++row) {
      for (Index column = 0; column < columns; ++column) {
        output[row * output_step + column] = input[row * row_step + column * column_step];
      }
    }
  }
}

void Rearrange(Host host, const View& view, float* output) {
  // The matrices' rows follow the axis whose elements are adjacent in the input, unless their columns already do.
  int across = view.rank > 1;
  for (int axis = 1; axis < view.rank; ++axis) across = view.step[axis] == 1 ? axis : across;
  View from = view, to = view;
  Index total = 1;
  for (int axis = 0; axis < view.rank; total *= view.size[axis++]) to.step[axis] = total;
  if (!across) return void(std::memcpy(output, view.data, 4 * total));
  from.size[0] = to.size[0] = from.size[across] = to.size[across] = 1;
  const Index rows = view.size[across], lines = total / view.size[0];
  Spread(host, lines, TasksFor(host, lines, 8 * total), [&](Index line, Index end, Index) {
    for (Index count; line < end; line += count) {
      const Index matrix = line / rows, row = line % rows;
      count = Least(rows - row, end - line);
      CopyMatrix(view.data + Locate(from, matrix) + row * view.step[across], view.step[across], view.step[0], count,
                 view.size[0], output + Locate(to, matrix) + row * to.step[across], to.step[across]);
    }
  });
}

void LookUp(Host host, const Table& table, const int32_t* indices, Index count, float* output, const Program& program) {
  constexpr Index kRows = 32;
  const Index columns = table.columns;
  Spread(host, count, TasksFor(host, count, 32 * count * columns), [&](Index begin, Index end, Index) {
    for (; begin < end; begin += kRows) {
      for (Index at = begin; at < Least(end, begin + kRows); ++at) {
        const int64_t row = int64_t{indices[at]} - table.first;
        if (row < 0 || row >= table.rows) {
          std::memset(output + at * columns, 0, 4 * columns);
        } else {
          CopyRun(output + at * columns, table.data + row * columns, columns);
        }
      }
      Run(program, begin * columns, Least(kRows, end - begin) * columns, output + begin * columns);
    }
  });
}

void Enlarge(Host host, const Window& window, const float* input, float* output, const Program& program) {
  const Index channels = window.channels / (window.stride[0] * window.stride[1]);
  const Index lines = window.batch * window.output[0], length = window.output[1] * channels;
  Spread(host, lines, TasksFor(host, lines, 8 * lines * length), [&](Index line, Index end, Index) {
    for (; line < end; ++line) {
      const Index y = line % window.output[0] + window.before[0];
      const Index source = (line / window.output[0] * window.input[0] + y / window.stride[0]) * window.input[1];
      const float* from = input + (source + window.before[1] / window.stride[1]) * window.channels +
                          y % window.stride[0] * window.stride[1] * channels;
      float* to = output + line * length;
      for (Index x = 0, phase = window.before[1] % window.stride[1]; x < window.output[1]; ++x) {
        CopyRun(to + x * channels, from + phase * channels, channels);
        if (++phase == window.stride[1]) phase = 0, from += window.channels;
      }
      Run(program, line * length, length, to);
    }
  });
}

}  // namespace ortsmith
