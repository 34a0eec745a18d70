#include "borders.cuh"
#include "sums.cuh"
// Direct correlation. A thread keeps a patch of outputs in registers, and loads each row of samples
// that the patch needs once. Neighbouring threads share samples through the L1 cache.

// An axis of an array as one thread sees it: `first` is the index at which its patch starts.
struct PatchAxis {
  long long first, length;
  int stride_bytes;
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
    if (packs_are_whole && is_aligned(samples, z.stride_bytes | y.stride_bytes)) {
      add_planes<true>(samples, z, y, x, fill, taps);
    } else {
      add_planes<false>(samples, z, y, x, fill, taps);
    }
  }

  __device__ __forceinline__ void store(Number* results, PatchAxis y, PatchAxis x) const {
    results = advance(results + x.first, y.first * y.stride_bytes);
    const int rows_left = lesser(y.length - y.first, rows);
    const int columns_left = lesser(x.length - x.first, columns);
    if (columns_left == columns && is_aligned(results, y.stride_bytes)) {
      store_rows<pack>(results, y.stride_bytes, rows_left, columns);
    } else {
      store_rows<1>(results, y.stride_bytes, rows_left, columns_left);
    }
  }

 private:
  template <class T>
  __device__ static bool is_aligned(const T* start, int strides_bytes) {
    const auto address = reinterpret_cast<unsigned long long>(start);
    return (unsigned(address) | strides_bytes) % alignof(Pack<T, pack>) == 0;
  }

  // Loads `Count` samples at a time. Samples outside the plane are `fill`.
  template <int Count, class Taps>
  __device__ __forceinline__ void add_plane(const Sample* plane, PatchAxis y, PatchAxis x,
                                            Number fill, const Taps& taps, int first_tap) {
    const Overlap down(y.first, y.length, rows_read);
    const Overlap across(x.first, x.length, span);
    const Sample* corner = advance(plane + x.first, y.first * y.stride_bytes);
#pragma unroll
    for (int row = 0; row < rows_read; ++row) {
      const Sample* line = step(corner, row, y.stride_bytes);
      Number values[span];
#pragma unroll
      for (int i = 0; i < span; i += Count) {
        const bool inside = folds<border> || (down.holds(row) && across.holds(i));
        load<Count>(values + i, line + i, inside, fill);
      }
      add_row(values, row, first_tap, taps);
    }
  }

  template <int Count>
  __device__ __forceinline__ static void load(Number* values, const Sample* samples, bool inside,
                                              Number fill) {
    Pack<Sample, Count> loaded{};
    if (inside) {
      loaded = *reinterpret_cast<const Pack<Sample, Count>*>(samples);
    }
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      values[i] = inside || border == Border::zero ? convert<Number>(loaded.items[i]) : fill;
    }
  }

  template <class Taps>
  __device__ __forceinline__ void add_folded_plane(const Sample* plane, PatchAxis y, PatchAxis x,
                                                   const Taps& taps, int first_tap) {
    long long at[span];
#pragma unroll
    for (int i = 0; i < span; ++i) {
      at[i] = fold<border>(x.first + i, x.length);
    }
#pragma unroll
    for (int row = 0; row < rows_read; ++row) {
      const Sample* line = advance(plane, fold<border>(y.first + row, y.length) * y.stride_bytes);
      Number values[span];
#pragma unroll
      for (int i = 0; i < span; ++i) {
        values[i] = convert<Number>(line[at[i]]);
      }
      add_row(values, row, first_tap, taps);
    }
  }

  template <bool Packed, class Taps>
  __device__ __forceinline__ void add_planes(const Sample* samples, PatchAxis z, PatchAxis y,
                                             PatchAxis x, Number fill, const Taps& taps) {
#pragma unroll Stencil::unrolled_planes
    for (int i = 0; i < Stencil::depth; ++i) {
      const long long at = fold<border>(z.first + i, z.length);
      const Sample* plane = advance(samples, at * z.stride_bytes);
      if constexpr (folds<border> && !Packed) {
        add_folded_plane(plane, y, x, taps, i * plane_taps);
      } else {
        // A plane outside the array has no rows inside it.
        const PatchAxis down{y.first, is_inside(at, z.length) ? y.length : 0, y.stride_bytes};
        add_plane<(Packed ? pack : 1)>(plane, down, x, fill, taps, i * plane_taps);
      }
    }
  }

  // Adds one row of samples to every row of the patch whose window holds it.
  template <class Taps>
  __device__ __forceinline__ void add_row(const Number (&values)[span], int row_read, int first_tap,
                                          const Taps& taps) {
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

  template <int Count>
  __device__ __forceinline__ void store_rows(Number* corner, int stride_bytes, int rows_left,
                                             int columns_left) const {
#pragma unroll
    for (int row = 0; row < rows; ++row) {
#pragma unroll
      for (int i = 0; i < columns; i += Count) {
        Pack<Number, Count> packed;
#pragma unroll
        for (int j = 0; j < Count; ++j) {
          packed.items[j] = total_[row][i + j];
        }
        if (row < rows_left && i < columns_left) {
          *reinterpret_cast<Pack<Number, Count>*>(step(corner, row, stride_bytes) + i) = packed;
        }
      }
    }
  }

  static constexpr bool has_runs = Stencil::depth * plane_taps > longest_run;
  Number run_[rows][columns] = {};
  Number total_[rows][columns] = {};
};
