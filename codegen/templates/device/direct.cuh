#include "patches.cuh"
#include "sums.cuh"
// The correlation of a patch with taps.

template <class Stencil, class Taps>
class PatchSums {
  using Number = typename Stencil::Number;

  static constexpr int rows = Stencil::rows, columns = Stencil::columns;
  static constexpr int plane_taps = Stencil::height * Stencil::width;
  static constexpr int pack = 16 / sizeof(Number);

 public:
  static constexpr bool outward = false;

  __device__ explicit PatchSums(const Taps& taps) : taps_(taps) {}

  // Adds one row of samples to every row of the patch whose window holds it.
  __device__ __forceinline__ void add_row(const Number* values, int row_read, int plane) {
#pragma unroll
    for (int row = 0; row < rows; ++row) {
      if (row_read - row >= 0 && row_read - row < Stencil::height) {
#pragma unroll
        for (int shift = 0; shift < Stencil::width; ++shift) {
          const int tap = (row_read - row) * Stencil::width + shift;
          add_tap(row, values + shift, taps_[plane * plane_taps + tap],
                  (tap + 1) % longest_run == 0 || tap + 1 == plane_taps);
        }
      }
    }
  }

  __device__ __forceinline__ void store(Number* results, PatchAxis y, PatchAxis x) const {
    results = advance(results + x.first, y.first * y.stride_bytes);
    const int rows_left = lesser(y.length - y.first, rows);
    const int columns_left = lesser(x.length - x.first, columns);
    if (columns_left == columns && is_aligned<pack>(results, y.stride_bytes)) {
      store_rows<pack>(results, y.stride_bytes, rows_left, columns);
    } else {
      store_rows<1>(results, y.stride_bytes, rows_left, columns_left);
    }
  }

 private:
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
  const Taps& taps_;
  Number run_[rows][columns] = {};
  Number total_[rows][columns] = {};
};
