#include "runtime/cpu/tiling.hpp"

#include <algorithm>

namespace autogpu::cpu {

std::optional<Tiling> Tiling::of(const Value& stitched, const Bindings& sizes) {
  if (!stitched.is("stitch") || !stitched.operand(0).is("unspectrum")) return std::nullopt;
  const Extents step = evaluate(stitched.sizes("step"), sizes);
  const Extents tiled = evaluate(stitched.operand(0).shape(), sizes);
  const auto rank = static_cast<int>(step.size());
  if (rank > 3 || tiled.back() < (rank == 1 ? 2 : 1) * most_lanes) return std::nullopt;

  Tiling tiling{.step = {1, 1, 1}, .rank = rank};
  Triple tile{1, 1, 1};
  std::copy(step.begin(), step.end(), tiling.step.end() - rank);
  std::copy(tiled.end() - rank, tiled.end(), tile.end() - rank);
  tiling.box = Box(tile);
  return tiling;
}

template <typename T>
Responses<T>::Responses(const Tiling& tiling, std::int64_t kernels)
    : box_(tiling.box),
      exact_(simd<double>().tile_filter(tiling.box, tiling.rank)),
      filter_(simd<T>().tile_filter(tiling.box, tiling.rank)),
      responses_(kernels) {}

template <typename T>
void Responses<T>::set(std::int64_t kernel, std::span<const Tap<double>> taps) {
  Buffer<double> tile(box_.size());
  for (const Tap<double>& tap : taps) tile[tap.offset] = tap.weight;
  exact_->transform(tile.data());
  responses_[kernel] = filter_->response(tile.data());
}

template <typename T>
void Responses<T>::filter(T* tiles, std::span<const Piece> pieces, std::int64_t columns) const {
  filter_->filter(tiles, static_cast<int>(pieces.size()), responses_[pieces[0].kernel].data(),
                  columns);
}

template class Responses<float>;
template class Responses<double>;

Stacks::Stacks(const Sliding& sliding, const Tiling& tiling, int lanes)
    : sliding_(&sliding),
      tiling_(tiling),
      lanes_(lanes),
      tiles_(sliding.count_pieces(tiling.step)),
      height_(std::min<std::int64_t>(tiling.rank == 1 ? lanes : 1, tiles_)) {}

void Stacks::for_each(Tasks& tasks,
                      const std::function<void(std::span<const Piece>)>& visit) const {
  std::vector<Piece> run;
  while (const auto task = tasks.next()) {
    const std::int64_t end = std::min((*task + 1) * height_, tiles_);
    for (std::int64_t tile = *task * height_; tile < end; run.clear()) {
      for (; tile < end; ++tile) {
        const Piece piece = sliding_->piece(tile, tiling_.step);
        if (!run.empty() && piece.kernel != run[0].kernel) break;
        run.push_back(piece);
      }
      visit(run);
    }
  }
}

Cost Stacks::cost(double per_sample) const {
  const Triple& tile = tiling_.box.extents;
  const auto samples = static_cast<double>(volume(tile));
  const auto tiles = static_cast<double>(tiles_);
  // The last axis is transformed for a whole vector of rows, however few there are.
  const double rows = tiling_.rank == 1 ? tiles / static_cast<double>(sliding_->kernels())
                                        : static_cast<double>(tile[0] * tile[1]) / 2;
  const double idling = std::ceil(rows / lanes_) * lanes_ / rows;
  // Lines beyond the first cache, and tiles beyond the second, are slower.
  const double longest = static_cast<double>(*std::ranges::max_element(tile));
  const double spilling = 1 + 0.1 * std::max(0.0, std::log2(longest / 256)) +
                          0.1 * std::max(0.0, std::log2(samples / 32768));
  const double transforms = (16 + 0.3 * std::log2(samples)) / lanes_ * idling * spilling;
  const double responses = sliding_->kernel().phase() == Phase::call
                               ? static_cast<double>(sliding_->kernels()) * samples * 5
                               : 0;
  return {tiles * samples * (per_sample + transforms) + responses, count()};
}

// Along each axis, a flag reaches twice as far back with each pass.
Marks windows_holding(Marks marks, const Box& box, const Triple& window) {
  const Triple strides{box.row(1, 0), box.pitch, 1};
  std::uint8_t* const flags = marks.data();
  for (int axis = 0; axis < 3; ++axis) {
    for (std::int64_t reach = 1; reach < window[axis]; reach *= 2) {
      const std::int64_t distance = std::min(reach, window[axis] - reach) * strides[axis];
      const std::int64_t end = box.size() - distance;
      for (std::int64_t i = 0; i < end; ++i) flags[i] |= flags[i + distance];
    }
  }
  return marks;
}

}  // namespace autogpu::cpu
