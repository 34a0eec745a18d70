// Sliding operators from their definition, a row of outputs at a time.
#include <algorithm>

#include "runtime/cpu/loop.hpp"

namespace autogpu::cpu {
namespace {

// Long rows, and enough of them that the margins are a small share, but within the second cache.
Triple step_for(const Sliding& sliding) {
  constexpr std::int64_t wanted = 1 << 14;
  const Triple& window = sliding.window();
  const Triple& outputs = sliding.outputs();
  const std::int64_t longest = outputs[1] == 1 ? wanted : window[0] == 1 ? 1024 : 256;
  const std::int64_t x = std::min(outputs[2], longest);
  const std::int64_t y = std::min(outputs[1], std::max(wanted / longest, 2 * window[1]));
  return {std::min(outputs[0], std::max(wanted / (x * y), 2 * window[0] - 1)), y, x};
}

template <typename T>
class DirectSum final : public Loop {
 public:
  explicit DirectSum(const Sliding& sliding)
      : Loop(sliding), step_(step_for(sliding)), box_(sliding.reach(step_)) {}

  [[nodiscard]] Cost cost() const override {
    const Triple& outputs = sliding().outputs();
    const auto vectors = static_cast<double>(sliding().items() * outputs[0] * outputs[1] *
                                             pieces(outputs[2], simd_.lanes));
    const auto taps = static_cast<double>(volume(sliding().window()));
    return {vectors * (0.7 * simd_.lanes + 0.25 * taps), sliding().count_pieces(step_)};
  }

  void set_kernels(const void* kernels, Workers& /*workers*/) override {
    taps_.resize(sliding().kernels());
    for (std::size_t i = 0; i < taps_.size(); ++i) {
      taps_[i] = sliding().taps(static_cast<const T*>(kernels), i, box_);
    }
  }

  void run(const void* stored, void* result, Workers& workers) const override {
    workers.share(sliding().count_pieces(step_), [&](Tasks& tasks) {
      Buffer<T> samples(box_.size());
      Buffer<T> spare(step_[2]);
      while (const auto task = tasks.next()) {
        const Piece piece = sliding().piece(*task, step_);
        sliding().load(stored, piece, sliding().reach(piece.extents), box_, samples.data());
        for_each_row(piece.extents, [&](std::int64_t z, std::int64_t y) {
          sliding().write_row(static_cast<T*>(result), piece, z, y, spare.data(), [&](T* row) {
            simd_.sum_taps(&samples[box_.row(z, y)], taps_[piece.kernel], row, piece.extents[2]);
          });
        });
      }
    });
  }

 private:
  Simd<T> simd_ = simd<T>();
  Triple step_;
  Box box_;
  std::vector<std::vector<Tap<T>>> taps_;  // of each kernel
};

}  // namespace

std::unique_ptr<Loop> direct_sum(const Value& value, const Bindings& sizes) {
  if (!value.is("correlate") && !value.is("shifted_sum")) return nullptr;
  const auto sliding =
      Sliding::of(value, value.operand(0), value.operand(1), Sliding::Axes::widened, sizes);
  return sliding ? make_loop<DirectSum>(value, *sliding) : nullptr;
}

}  // namespace autogpu::cpu
