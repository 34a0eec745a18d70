// mend_lcc of a guess from transforms, without weights, a tile at a time. The f64 stage keeps the
// f32 stage's tile, since a core has room for it, and is also all that a multi-pass form needs.
#include <algorithm>
#include <limits>
#include <type_traits>

#include "compiler/ir/traverse.hpp"
#include "runtime/cpu/templates.hpp"
#include "runtime/cpu/tiling.hpp"

namespace autogpu::cpu {
namespace {

// How far a tile's numerators may be off: by the empirical model in f32, and at worst in f64. The
// floors keep what is trusted clear of underflow.
double numerator_error(float peak, double rms, double taps, double /*samples*/) {
  return 0x1p-24 * ((32 + 7 * std::sqrt(taps)) * rms + 16 * peak) + 0x1p-64;
}
double numerator_error(double /*peak*/, double rms, double taps, double samples) {
  return 20 * std::log2(samples) * 0x1p-53 * rms * std::sqrt(samples * taps) + 0x1p-480;
}

// Whether samples that differ could do so by too little to square in f64.
template <typename T>
bool has_tiny_samples(std::span<const T> samples) {
  return std::is_same_v<T, double> && std::ranges::any_of(samples, [](double sample) {
           return sample != 0 && std::abs(sample) < 0x1p-400;
         });
}

template <typename T>
class TiledLcc final : public Loop {
 public:
  // Unless it `guesses` in T, it starts with the second stage.
  TiledLcc(const Sliding& own, const Tiling& tiling, bool guesses)
      : Loop(own),
        tiling_(tiling),
        box_(tiling.box),
        stacks_(sliding(), tiling, simd_.lanes),
        guesses_(guesses) {}

  [[nodiscard]] Cost cost() const override {
    const double useful = static_cast<double>(tiling_.step[0] * tiling_.step[1]) /
                          static_cast<double>(box_.extents[0] * box_.extents[1]);
    const double spilling = 1 + static_cast<double>(volume(box_.extents)) / 131072;
    return stacks_.cost((guesses_ ? 1.5 : 8) + (tiling_.rank == 1 ? 5 : 3) * useful * spilling);
  }

  void set_kernels(const void* templates, Workers& workers) override {
    units_ = unit_templates(sliding(), templates, box_);
    if (!first_ && guesses_) first_.emplace(tiling_, sliding().kernels());
    if (!second_ && has_second_stage) second_.emplace(tiling_, sliding().kernels());
    workers.share(sliding().kernels(), [&](Tasks& tasks) {
      while (const auto kernel = tasks.next()) {
        if (first_) first_->set(*kernel, units_[*kernel]);
        if (second_) second_->set(*kernel, units_[*kernel]);
      }
    });
  }

  void run(const void* stored, void* result, Workers& workers) const override {
    workers.share(stacks_.count(), [&](Tasks& tasks) {
      const std::int64_t size = stacks_.height() * box_.size();
      Scratch scratch{Buffer<T>(size), Buffer<T>(size), Mender<T>(box_)};
      stacks_.for_each(tasks, [&](std::span<const Piece> pieces) {
        compute(stored, pieces, scratch, static_cast<T*>(result));
      });
    });
  }

 private:
  static constexpr bool has_second_stage = std::is_same_v<T, float>;
  static constexpr double tolerance = has_second_stage ? 1e-4 : 1e-8;

  struct Scratch {
    Buffer<T> samples;
    Buffer<T> tiles;  // centred samples, then numerators, then coefficients
    Mender<T> mender;
    Buffer<double> spreads;
    Buffer<double> wide_tile;
  };

  void compute(const void* stored, std::span<const Piece> pieces, Scratch& scratch,
               T* result) const {
    std::vector<double> rms(pieces.size());
    std::vector<Marks> spoilt(pieces.size());
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      T* const samples = &scratch.samples[i * box_.size()];
      sliding().load(stored, pieces[i], box_.extents, box_, samples);
      if (std::isnan(simd_.peak(samples, box_.size()))) {
        spoilt[i] = take_out_gaps(samples, box_, sliding().window());
      }
      rms[i] = simd_.centre(samples, box_, &scratch.tiles[i * box_.size()]);
    }
    if (first_) first_->filter(scratch.tiles.data(), pieces, box_.extents[2]);
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      T* const tile = &scratch.tiles[i * box_.size()];
      finish(pieces[i], &scratch.samples[i * box_.size()], rms[i], tile, scratch);
      store_tile(sliding(), pieces[i], box_, spoilt[i], tile, result);
    }
  }

  // Turns the tile's numerators into coefficients.
  void finish(const Piece& piece, const T* samples, double rms, T* tile, Scratch& scratch) const {
    simd_.spreads(samples, {box_, sliding().window(), piece.extents, tolerance}, scratch.spreads);
    if (has_tiny_samples<T>({samples, samples + box_.size()})) {
      std::ranges::fill(scratch.spreads, std::numeric_limits<double>::quiet_NaN());
    }
    const std::int64_t doubts =
        first_ ? normalise(simd_, piece, scratch.spreads.data(), rms, tile) : volume(piece.extents);
    if (doubts == 0) return;

    scratch.mender.begin(samples, units_[piece.kernel]);
    // A tile in f64 takes about as long as 8 taps for each of its samples.
    if (second_ && (!first_ || doubts * volume(sliding().window()) > 8 * box_.size())) {
      Buffer<double>& wide = scratch.wide_tile;
      wide.resize(box_.size());
      rms = wide_simd_.centre(scratch.mender.widened(), box_, wide.data());
      second_->filter(wide.data(), {&piece, 1}, piece.extents[2]);
      normalise(wide_simd_, piece, scratch.spreads.data(), rms, wide.data());
      std::copy(wide.begin(), wide.end(), tile);
    }
    for_each_row(piece.extents, [&](std::int64_t z, std::int64_t y) {
      scratch.mender.mend(box_.row(z, y), tile + box_.row(z, y), piece.extents[2]);
    });
  }

  // Gives the number of outputs that it cannot vouch for, which it makes NaN.
  template <typename Number>
  std::int64_t normalise(const Simd<Number>& loops, const Piece& piece, const double* spreads,
                         double rms, Number* tile) const {
    const double error = numerator_error(loops.peak(tile, box_.size()), rms,
                                         static_cast<double>(volume(sliding().window())),
                                         static_cast<double>(volume(box_.extents)));
    std::int64_t doubts = 0;
    for_each_row(piece.extents, [&](std::int64_t z, std::int64_t y) {
      doubts += loops.normalise(tile + box_.row(z, y), spreads + box_.row(z, y),
                                static_cast<Number>(error / tolerance), piece.extents[2]);
    });
    return doubts;
  }

  Simd<T> simd_ = simd<T>();
  Simd<double> wide_simd_ = simd<double>();
  Tiling tiling_;
  Box box_;
  Stacks stacks_;
  bool guesses_;
  std::vector<std::vector<Tap<double>>> units_;
  std::optional<Responses<T>> first_;
  std::optional<Responses<double>> second_;
};

}  // namespace

std::unique_ptr<Loop> tiled_lcc(const Value& value, const Bindings& sizes) {
  if (!value.is("mend_lcc") || value.operands().size() != 3) return nullptr;
  const Value& x = value.operand(1);
  const Value& guess = value.operand(0);
  const Value& stage = guess.is("fallback") ? guess.operand(0) : guess;
  std::optional<Tiling> tiling;
  for (const Value& part : topological_order({stage}, {x, value.operand(2)})) {
    if (const auto found = Tiling::of(part, sizes)) tiling = found;
  }
  const auto sliding = Sliding::of(value, x, value.operand(2), Sliding::Axes::sliding, sizes);
  const bool guesses = stage.is("coefficients") || x.element() == ElementType::f64;
  return tiling && sliding ? make_loop<TiledLcc>(value, *sliding, *tiling, guesses) : nullptr;
}

}  // namespace autogpu::cpu
