// A polyphase product along one axis. The samples are dealt into a line for each of the input's
// phases. Each phase of the output is then a plain sum of taps over those lines.
#include <algorithm>
#include <numeric>

#include "compiler/operators/rates.hpp"
#include "runtime/cpu/loop.hpp"

namespace autogpu::cpu {
namespace {

constexpr std::int64_t longest_period = 1 << 13;
constexpr std::int64_t wanted_numbers = 1 << 15;  // in a piece, which should stay in the cache

struct Rate {
  std::int64_t up;
  std::int64_t down;
  std::int64_t start;
  bool is_strided;  // the axis is not the last

  // In a period.
  [[nodiscard]] std::int64_t outputs() const { return up / std::gcd(up, down); }
  [[nodiscard]] std::int64_t samples() const { return down / std::gcd(up, down); }
  [[nodiscard]] std::int64_t first_sample(std::int64_t output) const {
    return (start + output * down + up - 1) / up;
  }
};

template <typename T>
class Polyphase final : public Loop {
 public:
  Polyphase(const Sliding& own, const Rate& rate)
      : Loop(own),
        rate_(rate),
        periods_(std::min(
            pieces(own.outputs()[2], rate.outputs()),
            std::max(4 * most_lanes, wanted_numbers / std::max(rate.outputs(), rate.samples())))),
        step_{1, 1, periods_ * rate.outputs()},
        lines_({1, rate.samples(), periods_ + pieces(terms(), rate.samples())}) {}

  [[nodiscard]] Cost cost() const override {
    const auto tasks = sliding().count_pieces(step_);
    const auto moved = static_cast<double>(volume(lines_.extents) + step_[2]);
    const auto products =
        static_cast<double>(pieces(periods_, simd_.lanes) * rate_.outputs() * terms());
    return {static_cast<double>(tasks) * ((rate_.is_strided ? 5 : 1) * moved + 0.28 * products),
            tasks};
  }

  void set_kernels(const void* kernels, Workers& /*workers*/) override {
    phases_.clear();
    for (std::int64_t i = 0; i < sliding().kernels(); ++i) {
      const std::vector<Tap<T>> taps = sliding().taps(static_cast<const T*>(kernels), i, lines_);
      for (std::int64_t output = 0; output < rate_.outputs(); ++output) {
        phases_.push_back(phase_of(taps, output));
      }
    }
  }

  void run(const void* stored, void* result, Workers& workers) const override {
    workers.share(sliding().count_pieces(step_), [&](Tasks& tasks) {
      Buffer<T> samples(volume(lines_.extents));
      Buffer<T> lines(lines_.size());
      Buffer<T> sums(periods_);
      Buffer<T> spare(step_[2]);
      while (const auto task = tasks.next()) {
        const Piece piece = sliding().piece(*task, step_);
        deal(stored, piece, samples, lines);
        sliding().write_row(static_cast<T*>(result), piece, 0, 0, spare.data(),
                            [&](T* row) { sum_phases(lines, piece, sums, row); });
      }
    });
  }

 private:
  [[nodiscard]] std::int64_t terms() const { return pieces(sliding().window()[2], rate_.up); }

  // The taps that meet samples in that output of a period, with their offsets in the lines.
  [[nodiscard]] std::vector<Tap<T>> phase_of(const std::vector<Tap<T>>& taps,
                                             std::int64_t output) const {
    std::vector<Tap<T>> own;
    const std::int64_t first = rate_.first_sample(output);
    std::int64_t sample = first - rate_.first_sample(0);
    for (std::int64_t tap = first * rate_.up - rate_.start - output * rate_.down;
         tap < std::ssize(taps); tap += rate_.up, ++sample) {
      own.push_back(
          {lines_.row(0, sample % rate_.samples()) + sample / rate_.samples(), taps[tap].weight});
    }
    return own;
  }

  void deal(const void* stored, Piece piece, Buffer<T>& samples, Buffer<T>& lines) const {
    const Triple extents{1, 1, volume(lines_.extents)};
    piece.origin[2] = rate_.first_sample(piece.origin[2]);
    sliding().load(stored, piece, extents, Box(extents), samples.data());
    const std::int64_t count = lines_.extents[1];
    for (std::int64_t line = 0; line < count; ++line) {
      T* const out = lines.data() + lines_.row(0, line);
      for (std::int64_t i = 0; i < lines_.extents[2]; ++i) out[i] = samples[i * count + line];
    }
  }

  void sum_phases(const Buffer<T>& lines, const Piece& piece, Buffer<T>& sums, T* row) const {
    const std::int64_t period = rate_.outputs();
    for (std::int64_t phase = 0; phase < std::min(period, piece.extents[2]); ++phase) {
      const std::int64_t count = pieces(piece.extents[2] - phase, period);
      simd_.sum_taps(lines.data(), phases_[piece.kernel * period + phase], sums.data(), count);
      for (std::int64_t i = 0; i < count; ++i) row[i * period + phase] = sums[i];
    }
  }

  Simd<T> simd_ = simd<T>();
  Rate rate_;
  std::int64_t periods_;  // of a piece
  Triple step_;
  Box lines_;
  std::vector<std::vector<Tap<T>>> phases_;  // of each kernel in turn
};

}  // namespace

std::unique_ptr<Loop> polyphase_sum(const Value& value, const Bindings& sizes) {
  if (!is_polyphase(value) || value.sizes("axes").size() != 1) return nullptr;
  const RateAxis along = rate_axes(value).front();
  const Rate rate{along.up.evaluate(sizes), along.down.evaluate(sizes), along.start.evaluate(sizes),
                  along.axis + 1 < value.rank()};
  const auto sliding =
      Sliding::of(value, value.operand(0), value.operand(1), Sliding::Axes::sliding, sizes);
  if (!sliding || std::max(rate.up, rate.down) > longest_period) return nullptr;
  return make_loop<Polyphase>(value, *sliding, rate);
}

}  // namespace autogpu::cpu
