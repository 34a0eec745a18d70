#include "borders.cuh"
#include "sums.cuh"
// Direct correlation. A thread keeps a patch of outputs in registers, and loads each row of samples
// that the patch needs once. Neighbouring threads share samples through the L1 cache.

// An axis of an array as one thread sees it: `first` is the index at which its patch starts.
struct PatchAxis {
  long long first, length, stride;
};

// `Stencil` has the types Sample and Number; the border; the window's depth, height and width; the
// padding `before` a row; the patch's rows and columns; and how many planes to unroll.
template <class Stencil>
class Patch {
  using Sample = typename Stencil::Sample;
  using Number = typename Stencil::Number;

  static constexpr Border border = Stencil::border;
  static constexpr int rows = Stencil::rows, columns = Stencil::columns;
  static constexpr int plane_taps = Stencil::height * Stencil::width;
  static constexpr int rows_read = rows + Stencil::height - 1;

  // A row is read in aligned packs, which start `skipped` samples early.
  static constexpr int pack = 16 / sizeof(Number);
  static constexpr int skipped = (pack - Stencil::before % pack) % pack;
  static constexpr int span = (skipped + columns + Stencil::width - 1 + pack - 1) / pack * pack;

 public:
  // `fill` stands outside the array, unless the border folds.
  template <class Taps>
  __device__ __forceinline__ void correlate(const Sample* samples, PatchAxis z, PatchAxis y,
                                            PatchAxis x, Number fill, const Taps& taps) {
    x.first -= skipped;
    const bool spans_inside = x.first >= 0 && x.first + span <= x.length;
    const bool rows_inside = y.first >= 0 && y.first + rows_read <= y.length;
    const bool packs_are_whole =
        folds<border> ? spans_inside && rows_inside : spans_inside || x.length % pack == 0;
    if (packs_are_whole && is_aligned(samples, z.stride | y.stride)) {
      add_planes<true>(samples, z, y, x, fill, taps);
    } else {
      add_planes<false>(samples, z, y, x, fill, taps);
    }
  }

  __device__ __forceinline__ void store(Number* results, PatchAxis y, PatchAxis x) const {
    results += y.first * y.stride + x.first;
    const bool packed = x.first + columns <= x.length && is_aligned(results, y.stride);
#pragma unroll
    for (int row = 0; row < rows; ++row, results += y.stride) {
      if (y.first + row < y.length) {
        store_row(results, row, packed, lesser(x.length - x.first, columns));
      }
    }
  }

 private:
  template <class T>
  __device__ static bool is_aligned(const T* start, long long strides) {
    return reinterpret_cast<unsigned long long>(start) % alignof(Pack<T, pack>) == 0 &&
           strides % pack == 0;
  }

  template <bool Packed, class Taps>
  __device__ __forceinline__ void add_planes(const Sample* samples, PatchAxis z, PatchAxis y,
                                             PatchAxis x, Number fill, const Taps& taps) {
    constexpr Border in_plane = Packed ? Border::zero : border;  // packed patches never fold
    long long at[span];
#pragma unroll
    for (int i = 0; i < span; ++i) {
      at[i] = fold<in_plane>(x.first + i, x.length);
    }
#pragma unroll Stencil::unrolled_planes
    for (int plane = 0; plane < Stencil::depth; ++plane) {
      const long long plane_at = fold<border>(z.first + plane, z.length);
#pragma unroll
      for (int row = 0; row < rows_read; ++row) {
        const long long row_at = fold<in_plane>(y.first + row, y.length);
        const bool inside = is_inside(plane_at, z.length) && is_inside(row_at, y.length);
        const Sample* line = samples + plane_at * z.stride + row_at * y.stride;
        Number values[span];
        load_row<(Packed ? pack : 1)>(values, line, inside, at, x.length, fill);
        add_row(values, row, plane * plane_taps, taps);
      }
    }
  }

  template <int Count>
  __device__ __forceinline__ static void load_row(Number (&values)[span], const Sample* line,
                                                  bool line_inside, const long long (&at)[span],
                                                  long long length, Number fill) {
#pragma unroll
    for (int i = 0; i < span; i += Count) {
      const bool inside = folds<border> || (line_inside && is_inside(at[i], length));
      Pack<Sample, Count> loaded{};
      if (inside) {
        loaded = *reinterpret_cast<const Pack<Sample, Count>*>(line + at[i]);
      }
#pragma unroll
      for (int j = 0; j < Count; ++j) {
        values[i + j] =
            inside || border == Border::zero ? convert<Number>(loaded.items[j]) : fill;
      }
    }
  }

  // Adds one row of samples to every row of the patch whose window holds it.
  template <class Taps>
  __device__ __forceinline__ void add_row(const Number (&values)[span], int row_read,
                                          int first_tap, const Taps& taps) {
#pragma unroll
    for (int row = 0; row < rows; ++row) {
      if (row_read - row >= 0 && row_read - row < Stencil::height) {
#pragma unroll
        for (int shift = 0; shift < Stencil::width; ++shift) {
          const int tap = (row_read - row) * Stencil::width + shift;
          add_tap(row, values + skipped + shift, taps[first_tap + tap],
                  (tap + 1) % longest_run == 0 || tap + 1 == plane_taps);
        }
      }
    }
  }

  __device__ __forceinline__ void add_tap(int row, const Number* values, Number tap,
                                          bool ends_run) {
#pragma unroll
    for (int column = 0; column < columns; ++column) {
      Number& sum = has_runs ? run_[row][column] : total_[row][column];
      sum = add_product(sum, tap, values[column]);
      if (has_runs && ends_run) {
        total_[row][column] = total_[row][column] + sum;
        sum = Number{};
      }
    }
  }

  __device__ __forceinline__ void store_row(Number* line, int row, bool packed, int count) const {
#pragma unroll
    for (int i = 0; i < columns; i += pack) {
      Pack<Number, pack> items;
#pragma unroll
      for (int j = 0; j < pack; ++j) {
        items.items[j] = total_[row][i + j];
        if (!packed && i + j < count) {
          line[i + j] = total_[row][i + j];
        }
      }
      if (packed) {
        *reinterpret_cast<Pack<Number, pack>*>(line + i) = items;
      }
    }
  }

  static constexpr bool has_runs = Stencil::depth * plane_taps > longest_run;
  Number run_[rows][columns] = {};
  Number total_[rows][columns] = {};
};
