#include "codegen/strategies/deviation_layout.hpp"

#include <algorithm>
#include <cmath>

namespace autogpu {
namespace {

constexpr int moments_size = 3;        // numbers
constexpr int longest_unrefined = 32;  // longer windows sum their core twice

// `tasks` groups, whose items take `reading` instructions each.
double pass_instructions(const Slide& slide, int tasks, int threads, double reading) {
  const int core = slide.window - slide.group + 1;
  const int items =
      slide.extent() - slide.outputs + slide.group + (slide.window > longest_unrefined ? core : 0);
  const double rounds = static_cast<double>(tasks) / threads;
  return threads * (rounds + std::ceil(rounds)) / 2 * (items * reading + slide.group * 9 + 30);
}

// The sizes that cut the outputs into equal groups, as far as can be.
std::vector<int> group_sizes(const Slide& slide, int largest) {
  // A refined pivot must stand for half the window.
  const int most = std::min(
      {largest, slide.outputs, slide.window > longest_unrefined ? slide.window / 2 : slide.window});
  std::vector<int> sizes;
  for (int size = most; size >= 1; --size) {
    const int groups = (slide.outputs + size - 1) / size;
    if ((slide.outputs + groups - 1) / groups == size || size == most) {
      sizes.push_back(size);
    }
  }
  return sizes;
}

}  // namespace

DeviationLayout DeviationLayout::of(const std::vector<int>& window,
                                    const std::vector<int>& outputs) {
  DeviationLayout layout{.rank = static_cast<int>(window.size())};
  for (int axis = 0; axis < layout.rank; ++axis) {
    layout.slides.at(axis == layout.rank - 1 ? 2 : axis) = {window[axis], outputs[axis]};
  }
  return layout;
}

int DeviationLayout::scratch() const {
  const auto& [first, middle, last] = slides;
  const int lines = middle.extent() + (rank == 3 ? middle.outputs : 0);
  return rank == 1 ? last.extent() : moments_size * band * lines * (last.extent() | 1);
}

int DeviationLayout::scales() const {
  const auto& [first, middle, last] = slides;
  return first.outputs * middle.outputs * (last.outputs | 1);
}

double DeviationLayout::instructions(int threads) const {
  const auto& [first, middle, last] = slides;
  if (rank == 1) {
    // Lanes a group apart meet in a bank unless the group is odd.
    const int conflicts = std::min(last.group & -last.group, 32);
    return 4 * last.extent() + pass_instructions(last, last.groups(), threads, 3 + 2 * conflicts);
  }
  double count = 0;
  for (int done = 0; done < first.outputs; done += band) {
    const int slices = std::min(band, first.outputs - done);
    const int columns = (slices + first.group - 1) / first.group * middle.extent() * last.extent();
    count += pass_instructions(first, columns, threads, 7);
    if (rank == 3) {
      count += pass_instructions(middle, slices * middle.groups() * last.extent(), threads, 9);
    }
    count += pass_instructions(last, slices * middle.outputs * last.groups(), threads, 9);
  }
  return count;
}

DeviationLayout DeviationLayout::tuned(int threads, int room, int largest_group) const {
  DeviationLayout best = *this;
  const int most_slices = std::max(1, room / scratch());
  for (const int first : group_sizes(slides[0], std::min(largest_group, most_slices))) {
    DeviationLayout layout = *this;
    layout.slides[0].group = first;
    layout.band = first * std::min(most_slices / first, layout.slides[0].groups());
    // Given the band, the other axes do not affect each other.
    for (const int axis : {1, 2}) {
      DeviationLayout trial = layout;
      for (const int group : group_sizes(slides.at(axis), largest_group)) {
        trial.slides.at(axis).group = group;
        layout = trial.instructions(threads) < layout.instructions(threads) ? trial : layout;
      }
    }
    best = layout.instructions(threads) < best.instructions(threads) ? layout : best;
  }
  return best;
}

}  // namespace autogpu
