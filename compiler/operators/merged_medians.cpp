// merged_median on the host. Its network is interpreted for many patches at once, so that each
// step is a few vector instructions.
#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "compiler/operators/median_network.hpp"
#include "compiler/operators/medians.hpp"
#include "compiler/operators/windows.hpp"
#include "compiler/support/parallel.hpp"

namespace autogpu::operators {
namespace {

constexpr int lanes = 32;

// For each step, where its value lies until its last use. No step writes over its own operands.
std::vector<int> assign_slots(const MedianNetwork& network) {
  const std::vector<int> last = network.last_uses();
  std::vector<int> slots;
  std::vector<int> vacant;
  int used = 0;
  for (const auto& [kind, operands] : network.steps) {
    if (vacant.empty()) vacant.push_back(used++);
    slots.push_back(vacant.back());
    vacant.pop_back();
    for (int i = 0; i < 2 && kind != MedianNetwork::Kind::sample; ++i) {
      if (last[operands[i]] + 1 == slots.size()) vacant.push_back(slots[operands[i]]);
    }
  }
  return slots;
}

template <typename T, typename Choose>
void choose_each(const T* __restrict a, const T* __restrict b, T* __restrict out, Choose choose) {
#pragma GCC unroll 8
  for (int lane = 0; lane < lanes; ++lane) out[lane] = choose(a[lane], b[lane]);
}

// A sliding axis, or else one of extent 1.
struct Line {
  int axis = 0;
  int window = 1;
  int patch = 1;
  std::int64_t outputs = 1;
  std::int64_t first_counted = 0;
  std::int64_t end_counted = 1;
  std::int64_t stride = 0;  // of the samples
  std::int64_t pitch = 0;   // of the results
};

using Place = std::array<std::int64_t, 3>;

struct Patch {
  std::int64_t samples = 0;  // the offset of the first
  std::int64_t results = 0;
  Place origin{};
  Place skipped{};    // the last patch of a line moves back into it, over its neighbour's outputs
  bool plain = true;  // all its samples count, and none is NaN
};

template <typename T>
class Patches {
 public:
  Patches(const Evaluation& evaluation, const Tensor& x, Tensor& result)
      : samples_(reinterpret_cast<const T*>(x.bytes().data())),
        results_(reinterpret_cast<T*>(result.bytes().data())),
        grid_(result.shape()),
        strides_(row_major_strides(x.shape())),
        pitches_(row_major_strides(result.shape())) {
    const Value& median = evaluation.value;
    const std::vector<int> axes = median.integers("axes");
    for (int i = 0; i < axes.size(); ++i) {
      const int axis = axes[i];
      const int window = median.integers("size")[i];
      const std::int64_t wanted = axes.size() == 1 ? 16 : i + 2 < axes.size() ? 1 : 4;
      const auto patch = static_cast<int>(std::bit_floor<unsigned>(std::min(wanted, grid_[axis])));
      lines_[3 - axes.size() + i] = {
          axis,
          window,
          patch,
          grid_[axis],
          median.sizes("before")[i].evaluate(evaluation.sizes),
          x.shape()[axis] - median.sizes("after")[i].evaluate(evaluation.sizes),
          std::exchange(strides_[axis], 0),
          std::exchange(pitches_[axis], 0)};
      grid_[axis] = (grid_[axis] - 1) / patch + 1;
    }
    network_ = median_network({lines_[0].window, lines_[1].window, lines_[2].window},
                              {lines_[0].patch, lines_[1].patch, lines_[2].patch});
    slots_ = assign_slots(network_);
  }

  void run() const {
    const std::int64_t count = element_count(grid_);
    const std::int64_t grain = lanes * grain_for(lanes * std::ssize(slots_));
    parallel_for(count, grain, [&](std::int64_t begin, std::int64_t end) {
      std::vector<std::array<T, lanes>> values(std::ranges::max(slots_) + 1);
      for (std::int64_t first = begin; first < end; first += lanes) {
        std::array<Patch, lanes> patches;
        for (int i = 0; i < lanes; ++i) patches[i] = patch_at(std::min(first + i, end - 1));
        take_steps(patches, values);
        for (int i = 0; i < lanes && first + i < end; ++i) store(patches[i], values, i);
      }
    });
  }

 private:
  using Values = std::vector<std::array<T, lanes>>;

  [[nodiscard]] Patch patch_at(std::int64_t number) const {
    Patch patch;
    for (int axis = static_cast<int>(grid_.size()) - 1, i = 2; axis >= 0; --axis) {
      const std::int64_t index = number % grid_[axis];
      number /= grid_[axis];
      patch.samples += index * strides_[axis];
      patch.results += index * pitches_[axis];
      if (strides_[axis] != 0) continue;
      const Line& line = lines_[i];
      const std::int64_t origin = std::min(index * line.patch, line.outputs - line.patch);
      patch.samples += origin * line.stride;
      patch.results += origin * line.pitch;
      patch.plain &=
          origin >= line.first_counted && origin + line.patch + line.window - 1 <= line.end_counted;
      patch.skipped[i] = index * line.patch - origin;
      patch.origin[i--] = origin;
    }
    return patch;
  }

  void take_steps(std::array<Patch, lanes>& patches, Values& values) const {
    for (int i = 0; i < slots_.size(); ++i) {
      const auto& [kind, operands] = network_.steps[i];
      T* const out = values[slots_[i]].data();
      if (kind == MedianNetwork::Kind::sample) {
        const T* const first = samples_ + offset({operands[0], operands[1], operands[2]});
        for (int lane = 0; lane < lanes; ++lane) {
          out[lane] = first[patches[lane].samples];
          if (std::isnan(out[lane])) patches[lane].plain = false;
        }
        continue;
      }
      const T* const a = values[slots_[operands[0]]].data();
      const T* const b = values[slots_[operands[1]]].data();
      if (kind == MedianNetwork::Kind::minimum) {
        choose_each(a, b, out, [](T p, T q) { return p < q ? p : q; });
      } else {
        choose_each(a, b, out, [](T p, T q) { return p > q ? p : q; });
      }
    }
  }

  void store(const Patch& patch, const Values& values, int lane) const {
    const Line& rows = lines_[1];
    const Line& columns = lines_[2];
    for (std::int64_t y = patch.skipped[1]; y < rows.patch; ++y) {
      for (std::int64_t x = patch.skipped[2]; x < columns.patch; ++x) {
        results_[patch.results + y * rows.pitch + x * columns.pitch] =
            patch.plain ? values[slots_[network_.medians[y * columns.patch + x]]][lane]
                        : selected(patch, {0, y, x});
      }
    }
  }

  // From the definition.
  [[nodiscard]] T selected(const Patch& patch, const Place& output) const {
    Place first;
    Place end;
    for (int i = 0; i < 3; ++i) {
      first[i] = std::max(output[i], lines_[i].first_counted - patch.origin[i]);
      end[i] = std::min(output[i] + lines_[i].window, lines_[i].end_counted - patch.origin[i]);
    }
    std::vector<T> window;
    window.reserve((end[0] - first[0]) * (end[1] - first[1]) * (end[2] - first[2]));
    for (Place at = first; at[0] < end[0]; ++at[0]) {
      for (at[1] = first[1]; at[1] < end[1]; ++at[1]) {
        for (at[2] = first[2]; at[2] < end[2]; ++at[2]) {
          window.push_back(samples_[patch.samples + offset(at)]);
          if (std::isnan(window.back())) return window.back();
        }
      }
    }
    std::nth_element(window.begin(), window.begin() + window.size() / 2, window.end());
    return window[window.size() / 2];
  }

  [[nodiscard]] std::int64_t offset(const Place& place) const {
    return place[0] * lines_[0].stride + place[1] * lines_[1].stride + place[2] * lines_[2].stride;
  }

  const T* samples_;
  T* results_;
  Extents grid_;     // of patches
  Extents strides_;  // of the batch, and 0 along the lines
  Extents pitches_;
  std::array<Line, 3> lines_;
  MedianNetwork network_;
  std::vector<int> slots_;
};

template <typename T>
Tensor medians_in(ElementType type, const Evaluation& evaluation) {
  const Tensor x = evaluation.operands[0].converted(type);
  Tensor result(type, evaluation.shape);
  Patches<T>(evaluation, x, result).run();
  return result.converted(evaluation.held);
}

}  // namespace

// In the narrowest of three types that holds every sample.
Tensor merged_medians(const Evaluation& evaluation) {
  using enum ElementType;
  if (evaluation.held == i64) return medians_in<std::int64_t>(i64, evaluation);
  return evaluation.held == f32 || bytes_of(evaluation.held) < 4
             ? medians_in<float>(f32, evaluation)
             : medians_in<double>(f64, evaluation);
}

}  // namespace autogpu::operators
