// The vectorised inner loops, which are compiled for several instruction sets. T is float or
// double. A loop may read up to a vector beyond the end of a row, but writes only what is asked.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "runtime/cpu/box.hpp"

namespace autogpu::cpu {

template <typename T>
struct Tap {
  std::int64_t offset = 0;  // from the window's first sample
  T weight = 0;
};

// Correlation within a tile, by transforms. Outputs whose windows wrap around are meaningless.
template <typename T>
class TileFilter {
 public:
  virtual ~TileFilter() = default;

  // Replaces a tile by its spectrum, in an order of this class's own.
  virtual void transform(T* tile) const = 0;
  // What `filter` takes for the kernel whose spectrum is given.
  [[nodiscard]] virtual Buffer<T> response(const double* spectrum) const = 0;
  // In place, on one tile of which only the first `columns` are wanted, or else on consecutive
  // tiles of rank 1, which go in the lanes of a vector.
  virtual void filter(T* tiles, int count, const T* response, std::int64_t columns) const = 0;
};

struct SpreadTask {
  Box box;
  Triple window;
  Triple outputs;
  double tolerance;  // of a spread's relative error
};

template <typename T>
struct Simd {
  int lanes = 0;

  // out[i] = sum of x[i + offset] * weight.
  void (*sum_taps)(const T* x, std::span<const Tap<T>> taps, T* out, std::int64_t count);
  // The greatest magnitude, or NaN if any element is not finite.
  T (*peak)(const T* x, std::int64_t count);
  // The last `rank` extents of the tile are powers of two, and the last is at least 2 * most_lanes
  // for rank 1, or else most_lanes.
  std::unique_ptr<const TileFilter<T>> (*tile_filter)(const Box& tile, int rank);

  // The correlation coefficient of a unit template with each window: 0 if that is flat, and NaN if
  // its squares leave the range of T.
  void (*correlate_taps)(const T* x, std::span<const Tap<T>> unit, T* out, std::int64_t count);
  // Subtracts a tile's mean, and gives the root mean square of what is left. `out` may be `tile`.
  double (*centre)(const T* tile, const Box& box, T* out);
  // Puts the spread of each window, the sum of (x - mean)^2, at its place in the box that starts
  // `work`. It is NaN if it may be off by more than the tolerance.
  void (*spreads)(const T* tile, const SpreadTask& task, Buffer<double>& work);
  // Divides by the roots of the spreads, in place and in whole vectors. Gives how many results are
  // NaN, as they are where a root is above 0 but under the least.
  std::int64_t (*normalise)(T* numerators, const double* spreads, T least_deviation,
                            std::int64_t count);
};

// For the best instruction set that this processor has.
template <typename T>
Simd<T> simd();

}  // namespace autogpu::cpu
