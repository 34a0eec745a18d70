// Sliding operators from their definition, a row of outputs at a time.
#include <algorithm>
#include <array>
#include <limits>
#include <optional>

#include "runtime/cpu/loop.hpp"
#include "runtime/cpu/templates.hpp"

namespace autogpu::cpu {
namespace {

// Long rows, and enough of them that the margins are a small share, but within the second cache.
Triple step_for(const Sliding& sliding) {
  constexpr std::int64_t wanted = 1 << 15;
  const Triple& window = sliding.window();
  const Triple& outputs = sliding.outputs();
  const std::int64_t longest = outputs[1] == 1 ? wanted : window[0] == 1 ? 2048 : 512;
  const std::int64_t x = std::min(outputs[2], longest);
  const std::int64_t y = std::min(outputs[1], std::max(wanted / longest, 2 * window[1]));
  return {std::min(outputs[0], std::max(wanted / (x * y), 2 * window[0] - 1)), y, x};
}

template <typename T>
class Direct : public Loop {
 public:
  explicit Direct(const Sliding& own) : Loop(own), step_(step_for(own)), box_(own.reach(step_)) {}

 protected:
  // In nanoseconds for each output, and for each tap of a vector of them.
  [[nodiscard]] Cost cost_at(double per_output, double per_tap) const {
    const Triple& outputs = sliding().outputs();
    const auto vectors = static_cast<double>(sliding().items() * outputs[0] * outputs[1] *
                                             pieces(outputs[2], simd_.lanes));
    const auto taps = static_cast<double>(volume(sliding().window()));
    return {vectors * (per_output * simd_.lanes + per_tap * taps), sliding().count_pieces(step_)};
  }

  void load(const void* stored, const Piece& piece, Buffer<T>& samples) const {
    sliding().load(stored, piece, sliding().reach(piece.extents), box_, samples.data());
  }

  // Calls `compute(first, outputs)` for each row, whose windows start at `first` in the box.
  template <typename Compute>
  void write_rows(const Piece& piece, const Box& box, void* result, Buffer<T>& spare,
                  const Compute& compute) const {
    for_each_row(piece.extents, [&](std::int64_t z, std::int64_t y) {
      sliding().write_row(static_cast<T*>(result), piece, z, y, spare.data(),
                          [&](T* row) { compute(box.row(z, y), row); });
    });
  }

  Simd<T> simd_ = simd<T>();
  Triple step_;
  Box box_;
  std::vector<std::vector<Tap<T>>> taps_;  // of each kernel
};

template <typename T>
class DirectSum final : public Direct<T> {
  using Direct<T>::sliding, Direct<T>::simd_, Direct<T>::step_, Direct<T>::box_, Direct<T>::taps_;

 public:
  using Direct<T>::Direct;

  [[nodiscard]] Cost cost() const override { return this->cost_at(stored_box_ ? 0.5 : 0.8, 0.28); }

  void set_kernels(const void* kernels, Workers& /*workers*/) override {
    taps_.clear();
    stored_taps_.clear();
    for (std::int64_t i = 0; i < sliding().kernels(); ++i) {
      taps_.push_back(sliding().taps(static_cast<const T*>(kernels), i, box_));
      if (stored_box_)
        stored_taps_.push_back(sliding().taps(static_cast<const T*>(kernels), i, *stored_box_));
    }
  }

  void run(const void* stored, void* result, Workers& workers) const override {
    workers.share(sliding().count_pieces(step_), [&](Tasks& tasks) {
      Buffer<T> samples(box_.size());
      Buffer<T> spare(step_[2]);
      const auto sum = [&](const Piece& part, const T* x, const Box& box, const auto& taps) {
        this->write_rows(part, box, result, spare, [&](std::int64_t first, T* row) {
          simd_.sum_taps(x + first, taps[part.kernel], row, part.extents[2]);
        });
      };
      while (const auto task = tasks.next()) {
        const Piece piece = sliding().piece(*task, step_);
        const auto [left, inside, right] =
            stored_box_ ? sliding().split(piece) : std::array<Piece, 3>{piece};
        if (inside.extents[2] > 0) {
          sum(inside, static_cast<const T*>(stored) + sliding().offset_of(inside), *stored_box_,
              stored_taps_);
        }
        for (const Piece& edge : {left, right}) {
          if (edge.extents[2] == 0) continue;
          this->load(stored, edge, samples);
          sum(edge, samples.data(), box_, taps_);
        }
      }
    });
  }

 private:
  // A short sum costs little more than a copy, so it reads the samples where they are. The rows of
  // a tall window might not fit in one set of the first cache.
  std::optional<Box> stored_box_ =
      sliding().window()[0] * sliding().window()[1] <= 8 ? sliding().stored_box() : std::nullopt;
  std::vector<std::vector<Tap<T>>> stored_taps_;
};

template <typename T>
class DirectLcc final : public Direct<T> {
  using Direct<T>::sliding, Direct<T>::simd_, Direct<T>::step_, Direct<T>::box_, Direct<T>::taps_;

 public:
  // Without a guess in T, every output is mended.
  DirectLcc(const Sliding& own, bool guesses) : Direct<T>(own), guesses_(guesses) {}

  [[nodiscard]] Cost cost() const override {
    return guesses_ ? this->cost_at(1.2, 0.9) : this->cost_at(5, 2);
  }

  void set_kernels(const void* templates, Workers& /*workers*/) override {
    units_ = unit_templates(sliding(), templates, box_);
    taps_.assign(units_.size(), {});
    for (std::size_t i = 0; i < units_.size(); ++i) {
      for (const auto& [offset, weight] : units_[i])
        taps_[i].push_back({offset, static_cast<T>(weight)});
    }
  }

  void run(const void* stored, void* result, Workers& workers) const override {
    workers.share(sliding().count_pieces(step_), [&](Tasks& tasks) {
      Mender<T> mender(box_);
      Buffer<T> samples(box_.size());
      Buffer<T> spare(step_[2]);
      while (const auto task = tasks.next()) {
        const Piece piece = sliding().piece(*task, step_);
        this->load(stored, piece, samples);
        mender.begin(samples.data(), units_[piece.kernel]);
        this->write_rows(piece, box_, result, spare, [&](std::int64_t first, T* row) {
          guess(&samples[first], piece, row);
          mender.mend(first, row, piece.extents[2]);
        });
      }
    });
  }

 private:
  void guess(const T* samples, const Piece& piece, T* row) const {
    if (guesses_) return simd_.correlate_taps(samples, taps_[piece.kernel], row, piece.extents[2]);
    std::fill_n(row, piece.extents[2], std::numeric_limits<T>::quiet_NaN());
  }

  bool guesses_;
  std::vector<std::vector<Tap<double>>> units_;
};

}  // namespace

std::unique_ptr<Loop> direct_sum(const Value& value, const Bindings& sizes) {
  if (!value.is("correlate") && !value.is("shifted_sum")) return nullptr;
  const auto sliding =
      Sliding::of(value, value.operand(0), value.operand(1), Sliding::Axes::widened, sizes);
  return sliding ? make_loop<DirectSum>(value, *sliding) : nullptr;
}

std::unique_ptr<Loop> direct_lcc(const Value& value, const Bindings& sizes) {
  const bool guesses = value.is("mend_lcc") && value.operand(0).is("shifted_lcc");
  const int x = guesses ? 1 : 0;
  if (!(guesses || value.is("lcc")) || value.operands().size() != x + 2) return nullptr;
  const auto sliding =
      Sliding::of(value, value.operand(x), value.operand(x + 1), Sliding::Axes::widened, sizes);
  return sliding ? make_loop<DirectLcc>(value, *sliding, guesses) : nullptr;
}

}  // namespace autogpu::cpu
