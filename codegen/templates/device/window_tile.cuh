#include "patches.cuh"
#include "windows.cuh"
// A block's tile of samples in shared memory, from which each thread takes a patch of medians.

// One axis as a block sees it. Places are those of the padded data, and so of the results too.
struct WindowAxis {
  long long first;  // of the tile
  long long before, samples, results;
  long long first_counted, end_counted;
  int stride_bytes, pitch_bytes;  // of the samples, and of the results
};

// `Shape` has the types Sample, Number and Result; the border; the window's depth, height and
// width; a patch's rows and columns; the patches that lie in lanes and are stacked; and `pitch`.
template <class Shape>
class WindowTile {
  using Sample = typename Shape::Sample;
  using Number = typename Shape::Number;
  using Result = typename Shape::Result;

  static constexpr int threads = Shape::lanes * Shape::stacked;
  static constexpr int rows = Shape::stacked * Shape::rows, columns = Shape::lanes * Shape::columns;
  static constexpr int height = rows + Shape::height - 1, width = columns + Shape::width - 1;
  static constexpr int count = Shape::depth * height * width;

 public:
  static constexpr int shared_bytes = Shape::depth * height * Shape::pitch * sizeof(Number);

  __device__ __forceinline__ WindowTile(WindowAxis z, WindowAxis y, WindowAxis x)
      : z_(z), y_(y), x_(x) {}

  // `fill` stands outside the array, unless the border folds.
  __device__ __forceinline__ void load(const Sample* samples, Number fill) const {
    if (lies_inside(z_, Shape::depth) && lies_inside(y_, height) && lies_inside(x_, width)) {
      const Sample* corner = settled(advance(samples, offset(z_) + offset(y_) + offset(x_)));
      copy<32>([&](int plane, int row, int column) {
        const Sample* line = step(corner, row, y_.stride_bytes);
        line = Shape::depth > 1 ? step(line, plane, z_.stride_bytes) : line;
        return convert<Number>(*advance(line, 1LL * column * x_.stride_bytes));
      });
    } else {
      copy<4>([&](int plane, int row, int column) {
        long long bytes = 0;
        const bool inside = find(z_, plane, bytes) & find(y_, row, bytes) & find(x_, column, bytes);
        return inside ? convert<Number>(*advance(samples, bytes)) : fill;
      });
    }
    __syncthreads();
  }

  __device__ __forceinline__ bool has_patch() const {
    return y_.first + patch_row() < y_.results && x_.first + patch_column() < x_.results;
  }

  // A sample under the thread's patch.
  __device__ __forceinline__ Number operator()(int plane, int row, int column) const {
    return at(plane, patch_row() + row, patch_column() + column);
  }

  __device__ __forceinline__ void store(Result* results,
                                        const Number (&patch)[Shape::rows * Shape::columns]) const {
    constexpr int pack = lesser(Shape::columns, 16 / sizeof(Result));
    Result* corner = result_at(results, patch_row(), patch_column());
    const int rows_left = lesser(y_.results - y_.first - patch_row(), Shape::rows);
    const int columns_left = lesser(x_.results - x_.first - patch_column(), Shape::columns);
    if (x_.pitch_bytes == sizeof(Result) && columns_left == Shape::columns &&
        is_aligned<pack>(corner, y_.pitch_bytes)) {
      store_rows<pack>(corner, patch, rows_left, Shape::columns);
    } else {
      store_rows<1>(corner, patch, rows_left, columns_left);
    }
  }

  // Redoes the medians whose windows hold samples that do not count. They are dealt to the threads
  // afresh: first the rows above and below the others, then the columns beside them.
  __device__ __forceinline__ void mend_rim(Result* results) const {
    const Counted planes(z_, 1, Shape::depth);
    Counted down(y_, rows, Shape::height);
    const Counted across(x_, columns, Shape::width);
    down.whole = planes.whole == 0 ? 0 : down.whole;
    const int in_rows = down.partial() * across.outputs;
    const int rim = in_rows + down.whole * across.partial();
    if (rim == 0) {
      return;
    }
    __syncthreads();
    for (int i = threadIdx.x; i < rim; i += threads) {
      const int row = i < in_rows ? down.nth_partial(i / across.outputs)
                                  : down.first_whole + (i - in_rows) / across.partial();
      const int column =
          i < in_rows ? i % across.outputs : across.nth_partial((i - in_rows) % across.partial());
      *result_at(results, row, column) =
          Result(median_in(planes.window(0), down.window(row), across.window(column)));
    }
  }

 private:
  struct Range {
    int first, end;
  };

  // The samples of the tile that count along one axis, and the outputs that count a whole window.
  struct Counted {
    int size, first, end, outputs, first_whole, whole;

    __device__ __forceinline__ Counted(const WindowAxis& axis, int extent, int window)
        : size(window),
          first(greater(axis.first_counted - axis.first, 0)),
          end(lesser(axis.end_counted - axis.first, extent + window - 1)),
          outputs(lesser(axis.results - axis.first, extent)),
          first_whole(lesser(first, outputs)),
          whole(greater(end - window + 1 - first, 0)) {}

    __device__ int partial() const { return outputs - whole; }
    __device__ int nth_partial(int n) const { return n < first_whole ? n : n + whole; }
    __device__ Range window(int output) const {
      return {int(greater(output, first)), int(lesser(output + size, end))};
    }
  };

  __device__ __forceinline__ static int patch_row() {
    return threadIdx.x / Shape::lanes * Shape::rows;
  }

  __device__ __forceinline__ static int patch_column() {
    return threadIdx.x % Shape::lanes * Shape::columns;
  }

  __device__ __forceinline__ static Number& at(int plane, int row, int column) {
    return dynamic_shared<Number>()[(plane * height + row) * Shape::pitch + column];
  }

  __device__ __forceinline__ static bool lies_inside(const WindowAxis& axis, int extent) {
    return axis.first >= axis.before && axis.first - axis.before + extent <= axis.samples;
  }

  __device__ __forceinline__ static long long offset(const WindowAxis& axis) {
    return (axis.first - axis.before) * axis.stride_bytes;
  }

  // Adds the offset of the tile's sample, and says whether the array has one.
  __device__ __forceinline__ static bool find(const WindowAxis& axis, int place, long long& bytes) {
    const long long index = fold<Shape::border>(axis.first - axis.before + place, axis.samples);
    bytes += index * axis.stride_bytes;
    return is_inside(index, axis.samples);
  }

  // A thread asks for a batch of samples before it waits for any. Spare turns repeat the last one.
  template <int Batch, class Read>
  __device__ __forceinline__ static void copy(Read read) {
    constexpr int turns = (count + threads - 1) / threads;
    constexpr int batches = (turns + Batch - 1) / Batch, batch = (turns + batches - 1) / batches;
#pragma unroll 1
    for (int first = 0; first < turns; first += batch) {
      Number values[batch];
      unsigned places[batch];
#pragma unroll
      for (int i = 0; i < batch; ++i) {
        const unsigned wanted = (first + i) * threads + threadIdx.x % threads;
        const unsigned place = wanted < count ? wanted : count - 1;
        const unsigned line = place / width, plane = Shape::depth > 1 ? line / height : 0;
        values[i] = read(plane, line - plane * height, place - line * width);
        places[i] = place + line * (Shape::pitch - width);
      }
#pragma unroll
      for (int i = 0; i < batch; ++i) {
        dynamic_shared<Number>()[places[i]] = values[i];
      }
    }
  }

  __device__ __forceinline__ Result* result_at(Result* results, int row, int column) const {
    return advance(results, z_.first * z_.pitch_bytes + (y_.first + row) * y_.pitch_bytes +
                                (x_.first + column) * x_.pitch_bytes);
  }

  template <int Count>
  __device__ __forceinline__ void store_rows(Result* corner, const Number* patch, int rows_left,
                                             int columns_left) const {
#pragma unroll
    for (int row = 0; row < Shape::rows; ++row) {
#pragma unroll
      for (int i = 0; i < Shape::columns; i += Count) {
        Pack<Result, Count> packed;
#pragma unroll
        for (int j = 0; j < Count; ++j) {
          packed.items[j] = Result(patch[row * Shape::columns + i + j]);
        }
        if (row < rows_left && i < columns_left) {
          Result* place = advance(step(corner, row, y_.pitch_bytes), 1LL * i * x_.pitch_bytes);
          *reinterpret_cast<Pack<Result, Count>*>(place) = packed;
        }
      }
    }
  }

  __device__ static Number median_in(Range planes, Range down, Range across) {
    WindowMedian<Number, int> median;
    do {
      for (int plane = planes.first; plane < planes.end; ++plane) {
        for (int row = down.first; row < down.end; ++row) {
          const Number* line = &at(plane, row, across.first);
#pragma unroll
          for (int column = 0; column < Shape::width; ++column) {
            const bool counts = column < across.end - across.first;
            median.add(line[counts ? column : 0], counts);
          }
        }
      }
    } while (median.again());
    return median.value();
  }

  WindowAxis z_, y_, x_;
};
