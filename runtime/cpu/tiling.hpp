// What the overlap-save loops share.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "runtime/cpu/loop.hpp"

namespace autogpu::cpu {

struct Tiling {
  // That of `stitched`, if it is stitch(unspectrum(...)) and the transforms can take its tile.
  static std::optional<Tiling> of(const Value& stitched, const Bindings& sizes);

  Box box;
  Triple step{};
  int rank = 0;
};

// Correlates tiles with each of a loop's kernels, in the type T.
template <typename T>
class Responses {
 public:
  Responses(const Tiling& tiling, std::int64_t kernels);

  // Threads may set different kernels at once.
  void set(std::int64_t kernel, std::span<const Tap<double>> taps);

  // As TileFilter::filter, for the pieces' tiles, which share a kernel.
  void filter(T* tiles, std::span<const Piece> pieces, std::int64_t columns) const;

 private:
  Box box_;
  std::unique_ptr<const TileFilter<double>> exact_;
  std::unique_ptr<const TileFilter<T>> filter_;
  std::vector<Buffer<T>> responses_;
};

// The tiles that one task filters together.
class Stacks {
 public:
  Stacks(const Sliding& sliding, const Tiling& tiling, int lanes);

  [[nodiscard]] std::int64_t count() const { return pieces(tiles_, height_); }
  [[nodiscard]] std::int64_t height() const { return height_; }

  // Takes tasks until none is left, and visits their tiles in runs that share a kernel.
  void for_each(Tasks& tasks, const std::function<void(std::span<const Piece>)>& visit) const;

  // Of filtering them all, and of `per_sample` nanoseconds besides.
  [[nodiscard]] Cost cost(double per_sample) const;

 private:
  const Sliding* sliding_;
  Tiling tiling_;
  int lanes_;
  std::int64_t tiles_;
  std::int64_t height_;
};

// A flag for each sample of a tile.
using Marks = std::vector<std::uint8_t>;

template <typename T, typename Predicate>
Marks mark(const T* samples, const Box& box, const Predicate& holds) {
  Marks marks(box.size());
  for (std::size_t i = 0; i < marks.size(); ++i) marks[i] = holds(samples[i]);
  return marks;
}

// Flags the first sample of each window that holds a marked one.
Marks windows_holding(Marks marks, const Box& box, const Triple& window);

// Replaces the samples that are not finite, and flags the windows that held them.
template <typename T>
Marks take_out_gaps(T* samples, const Box& box, const Triple& window) {
  const Marks gaps = mark(samples, box, [](T sample) { return !std::isfinite(sample); });
  T last = 0;
  for_each_row(box.extents, [&](std::int64_t z, std::int64_t y) {
    for (T& sample : std::span(samples + box.row(z, y), box.extents[2])) {
      sample = last = std::isfinite(sample) ? sample : last;
    }
  });
  return windows_holding(gaps, box, window);
}

// Writes the piece's outputs from its tile, but NaN for the windows that `spoilt` flags, if any.
template <typename T>
void store_tile(const Sliding& sliding, const Piece& piece, const Box& box, const Marks& spoilt,
                T* tile, T* result) {
  for_each_row(piece.extents, [&](std::int64_t z, std::int64_t y) {
    T* const computed = tile + box.row(z, y);
    for (std::int64_t x = 0; !spoilt.empty() && x < piece.extents[2]; ++x) {
      if (spoilt[box.row(z, y) + x]) computed[x] = std::numeric_limits<T>::quiet_NaN();
    }
    sliding.write_row(result, piece, z, y, computed, [&](T* row) {
      if (row != computed) std::copy_n(computed, piece.extents[2], row);
    });
  });
}

}  // namespace autogpu::cpu
