// After Adams, "Fast median filters using separable sorting networks" (2021), and Sugy, "A fast
// parallel median filtering algorithm using hierarchical tiling" (2025).
//
// The samples that all windows of a patch share, its core, are sorted once. The patch is halved
// again and again, and each half merges a further slab of samples into its core. With r samples
// still to come, only r + 1 ranks can become the median, and the others are forgotten.
#include "compiler/operators/median_network.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <tuple>
#include <utility>

namespace autogpu {
namespace {

using Kind = MedianNetwork::Kind;
using Step = MedianNetwork::Step;
using Sorted = std::vector<int>;  // steps whose values ascend

// A stretch of one axis that grew piece by piece. Cutting it where it grew finds the sorted lines
// that the other half of a patch has too.
struct Stretch {
  int first = 0;
  int end = 0;
  std::vector<int> seams;  // the latest last

  [[nodiscard]] int length() const { return end - first; }

  [[nodiscard]] std::pair<Stretch, Stretch> cut() const {
    if (seams.empty()) return {{first, first + length() / 2}, {first + length() / 2, end}};
    const int seam = seams.back();
    const std::vector<int> earlier(seams.begin(), seams.end() - 1);
    if (!earlier.empty() && earlier[0] < seam) return {{first, seam, earlier}, {seam, end}};
    return {{first, seam}, {seam, end, earlier}};
  }
};

using Region = std::array<Stretch, 3>;

int count_of(const Region& region) {
  return region[0].length() * region[1].length() * region[2].length();
}

// The samples of a core that may still be a median.
struct Candidates {
  Sorted steps;
  int below = 0;  // how many were forgotten as too small
};

Sorted alternate(const Sorted& list, int first) {
  Sorted half;
  for (int i = first; i < list.size(); i += 2) half.push_back(list[i]);
  return half;
}

class Generator {
 public:
  Generator(const Triple& window, const Triple& patch)
      : window_(window), patch_(patch), count_(window[0] * window[1] * window[2]) {
    network_.medians.resize(static_cast<std::size_t>(patch[0]) * patch[1] * patch[2]);
  }

  MedianNetwork run() {
    share({}, patch_);
    return std::move(network_);
  }

 private:
  // Halves the outputs until their windows have enough in common to start a core.
  void share(Triple origin, Triple outputs) {
    Region core;
    for (int axis = 0; axis < 3; ++axis) {
      if (2 * outputs[axis] > window_[axis] + 1) {
        outputs[axis] /= 2;
        share(origin, outputs);
        origin[axis] += outputs[axis];
        share(origin, outputs);
        return;
      }
      core[axis] = {origin[axis] + outputs[axis] - 1, origin[axis] + window_[axis]};
    }
    const auto [one, other] = halves(core);
    const Candidates first{sorted(one)};
    descend(origin, outputs, core, absorb(first, sorted(other), count_of(core)));
  }

  void descend(const Triple& origin, Triple outputs, const Region& core, const Candidates& kept) {
    int axis = 2;
    for (const int other : {1, 0}) axis = outputs[other] > outputs[axis] ? other : axis;
    if (outputs[axis] == 1) {
      network_.medians[(origin[0] * patch_[1] + origin[1]) * patch_[2] + origin[2]] = kept.steps[0];
      return;
    }
    const int half = outputs[axis] /= 2;
    for (const bool is_second : {false, true}) {
      const int seam = is_second ? core[axis].end : core[axis].first;
      Region slab = core;
      slab[axis] = is_second ? Stretch{seam, seam + half} : Stretch{seam - half, seam};
      Region grown = core;
      (is_second ? grown[axis].end : grown[axis].first) += is_second ? half : -half;
      grown[axis].seams.push_back(seam);
      Triple corner = origin;
      corner[axis] += is_second ? half : 0;
      descend(corner, outputs, grown, absorb(kept, sorted(slab), count_of(grown)));
    }
  }

  // The candidates once `more` samples have made `seen` in all.
  Candidates absorb(Candidates kept, Sorted more, int seen) {
    const auto forget = [&](Sorted& list, int others) {
      const int rank = count_ / 2 - kept.below;
      list.resize(std::min<std::size_t>(list.size(), rank + 1));
      const int small = std::clamp<int>(rank - others - (count_ - seen), 0, std::ssize(list));
      list.erase(list.begin(), list.begin() + small);
      kept.below += small;
    };
    forget(kept.steps, static_cast<int>(more.size()));
    forget(more, static_cast<int>(kept.steps.size()));
    kept.steps = merged(kept.steps, more);
    forget(kept.steps, 0);
    return kept;
  }

  // Across the thinnest axis, so that lines lie along the longest.
  static std::pair<Region, Region> halves(const Region& region) {
    const auto thickness = [&](int axis) {
      return region[axis].length() > 1 ? region[axis].length() : 1 << 30;
    };
    const int axis = std::ranges::min({2, 1, 0}, {}, thickness);
    std::pair parts(region, region);
    std::tie(parts.first[axis], parts.second[axis]) = region[axis].cut();
    return parts;
  }

  Sorted sorted(const Region& region) {
    if (count_of(region) == 0) return {};
    if (count_of(region) == 1) {
      return {add({Kind::sample, {region[0].first, region[1].first, region[2].first}})};
    }
    const auto [one, other] = halves(region);
    const Sorted first = sorted(one);
    return merged(first, sorted(other));
  }

  // Batcher's odd-even merge, for lists of any lengths.
  Sorted merged(const Sorted& a, const Sorted& b) {
    if (a.empty() || b.empty()) return a.empty() ? b : a;
    if (a.size() == 1 && b.size() == 1) return exchanged(a[0], b[0]);
    const Sorted even = merged(alternate(a, 0), alternate(b, 0));
    const Sorted odd = merged(alternate(a, 1), alternate(b, 1));
    Sorted all{even[0]};
    for (std::size_t i = 0; all.size() < a.size() + b.size(); ++i) {
      if (i < odd.size() && i + 1 < even.size()) {
        std::ranges::copy(exchanged(odd[i], even[i + 1]), std::back_inserter(all));
      } else {
        all.push_back(i < odd.size() ? odd[i] : even[i + 1]);
      }
    }
    return all;
  }

  Sorted exchanged(int a, int b) {
    const Triple pair{std::min(a, b), std::max(a, b)};
    return {add({Kind::minimum, pair}), add({Kind::maximum, pair})};
  }

  // No step is taken twice.
  int add(const Step& step) {
    const auto [entry, is_new] = known_.emplace(step, network_.steps.size());
    if (is_new) network_.steps.push_back(step);
    return entry->second;
  }

  Triple window_;
  Triple patch_;
  int count_;
  MedianNetwork network_;
  std::map<Step, int> known_;
};

MedianNetwork pruned(const MedianNetwork& whole) {
  const std::vector<int> last = whole.last_uses();
  std::vector<int> renamed(last.size());
  MedianNetwork network;
  for (int i = 0; i < last.size(); ++i) {
    if (last[i] == 0) continue;
    renamed[i] = static_cast<int>(network.steps.size());
    auto& [kind, operands] = network.steps.emplace_back(whole.steps[i]);
    if (kind != Kind::sample) operands = {renamed[operands[0]], renamed[operands[1]]};
  }
  for (const int median : whole.medians) network.medians.push_back(renamed[median]);
  return network;
}

}  // namespace

std::vector<int> MedianNetwork::last_uses() const {
  const int count = static_cast<int>(steps.size());
  std::vector<int> last(count);
  for (const int median : medians) last[median] = count;
  for (int i = count - 1; i >= 0; --i) {
    const auto& [kind, operands] = steps[i];
    if (last[i] == 0 || kind == Kind::sample) continue;
    for (const int operand : {operands[0], operands[1]}) last[operand] = std::max(last[operand], i);
  }
  return last;
}

int MedianNetwork::comparisons() const {
  return static_cast<int>(std::ssize(steps) - std::ranges::count(steps, Kind::sample, &Step::kind));
}

int MedianNetwork::most_live() const {
  std::vector<int> ending(steps.size() + 1);
  for (const int last : last_uses()) ++ending[last];
  int live = 0;
  int most = 0;
  for (int i = 0; i < steps.size(); ++i) {
    live += 1 - ending[i];
    most = std::max(most, live);
  }
  return most;
}

MedianNetwork median_network(const Triple& window, const Triple& patch) {
  return pruned(Generator(window, patch).run());
}

}  // namespace autogpu
