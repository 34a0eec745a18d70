// mend(stitch(unspectrum(...)), x, k): overlap-save, a tile at a time. However many passes the
// rule cut the transform into, the cpu does it whole, and makes the response in its own order.
#include <algorithm>

#include "runtime/cpu/tiling.hpp"

namespace autogpu::cpu {
namespace {

template <typename T>
class TiledSum final : public Loop {
 public:
  TiledSum(const Sliding& own, const Tiling& tiling, bool strict)
      : Loop(own),
        tiling_(tiling),
        box_(tiling.box),
        stacks_(sliding(), tiling, simd_.lanes),
        strict_(strict) {}

  [[nodiscard]] Cost cost() const override { return stacks_.cost(strict_ ? 2 : 0.8); }

  void set_kernels(const void* kernels, Workers& workers) override {
    if (!responses_) responses_.emplace(tiling_, sliding().kernels());
    taps_.resize(sliding().kernels());
    workers.share(sliding().kernels(), [&](Tasks& tasks) {
      while (const auto kernel = tasks.next()) {
        taps_[*kernel] = sliding().taps(static_cast<const T*>(kernels), *kernel, box_);
        std::vector<Tap<double>> wide;
        for (const Tap<T>& tap : taps_[*kernel]) wide.push_back({tap.offset, tap.weight});
        responses_->set(*kernel, wide);
      }
    });
  }

  void run(const void* stored, void* result, Workers& workers) const override {
    workers.share(stacks_.count(), [&](Tasks& tasks) {
      Buffer<T> tiles(stacks_.height() * box_.size());
      stacks_.for_each(tasks, [&](std::span<const Piece> pieces) {
        compute(stored, pieces, tiles.data(), static_cast<T*>(result));
      });
    });
  }

 private:
  // Of a tile's windows. Either is empty if it would say nothing.
  struct Verdicts {
    Marks spoilt;  // holds NaN or Inf
    Marks loud;    // holds a sample that reaches the floor
  };

  void compute(const void* stored, std::span<const Piece> pieces, T* tiles, T* result) const {
    std::vector<Verdicts> verdicts;
    for (T* tile = tiles; const Piece& piece : pieces) {
      sliding().load(stored, piece, box_.extents, box_, tile);
      verdicts.push_back(inspect(tile));
      tile += box_.size();
    }
    responses_->filter(tiles, pieces, pieces[0].extents[2]);
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      T* const tile = tiles + i * box_.size();
      mend(stored, pieces[i], verdicts[i].loud, tile);
      store_tile(sliding(), pieces[i], box_, verdicts[i].spoilt, tile, result);
    }
  }

  // The transform's error follows the tile's largest sample, so the strict bound holds only where
  // the window's is within the rule's factor of that.
  Verdicts inspect(T* tile) const {
    constexpr T factor = 4;
    Verdicts verdicts;
    T peak = simd_.peak(tile, box_.size());
    if (std::isnan(peak)) {
      verdicts.spoilt = take_out_gaps(tile, box_, sliding().window());
      peak = simd_.peak(tile, box_.size());
    }
    if (strict_) {
      const auto is_loud = [floor = peak / factor](T sample) { return std::abs(sample) >= floor; };
      verdicts.loud = windows_holding(mark(tile, box_, is_loud), box_, sliding().window());
    }
    return verdicts;
  }

  // Redoes the stretches with a window that is not loud, and the rows in which something
  // overflowed.
  void mend(const void* stored, const Piece& piece, const Marks& loud, T* tile) const {
    constexpr std::int64_t stretch = 64;
    Buffer<T> samples;
    for_each_row(piece.extents, [&](std::int64_t z, std::int64_t y) {
      const std::int64_t begin = box_.row(z, y);
      const std::int64_t end = begin + piece.extents[2];
      const bool is_finite = !std::isnan(simd_.peak(tile + begin, end - begin));
      for (std::int64_t at = begin; (strict_ || !is_finite) && at < end; at += stretch) {
        const std::int64_t count = std::min(stretch, end - at);
        if (is_finite && std::count(&loud[at], &loud[at + count], 0) == 0) continue;
        if (samples.empty()) {
          samples.resize(box_.size());
          sliding().load(stored, piece, box_.extents, box_, samples.data());
        }
        simd_.sum_taps(&samples[at], taps_[piece.kernel], tile + at, count);
      }
    });
  }

  Simd<T> simd_ = simd<T>();
  Tiling tiling_;
  Box box_;
  Stacks stacks_;
  bool strict_;
  std::optional<Responses<T>> responses_;
  std::vector<std::vector<Tap<T>>> taps_;  // of each kernel
};

}  // namespace

std::unique_ptr<Loop> tiled_sum(const Value& value, const Bindings& sizes) {
  if (!value.is("mend")) return nullptr;
  const auto tiling = Tiling::of(value.operand(0), sizes);
  const auto sliding =
      Sliding::of(value, value.operand(1), value.operand(2), Sliding::Axes::sliding, sizes);
  const bool has_floor = value.operands().size() == 4;
  return tiling && sliding ? make_loop<TiledSum>(value, *sliding, *tiling, has_floor) : nullptr;
}

}  // namespace autogpu::cpu
