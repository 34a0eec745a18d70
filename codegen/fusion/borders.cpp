// Moves borders towards the loads, where they cost least.
#include <algorithm>
#include <utility>

#include "codegen/fusion/stages.hpp"

namespace autogpu::fusion {
namespace {

class Imposition {
 public:
  Imposition(std::vector<Stage>& stages, int axis, Outside outside, std::optional<Value> fill)
      : stages_(stages), axis_(axis), outside_(std::move(outside)), fill_(std::move(fill)) {}

  // Changes nothing if it fails.
  bool on(const Edge& edge) {
    const Stage& stage = stages_[edge.stage];
    if (stage.extents[axis_] == 0) {
      return outside_.folds();
    }
    const bool same_array = edge.offset[axis_] == 0 && stage.extents[axis_] == outside_.length;
    if (!same_array && !is_periodic()) {
      return false;
    }
    if (const std::optional<Outside>& own = stage.outside[axis_]) {
      return own->border == outside_.border && own->length == outside_.length &&
             (own->exact || !outside_.exact) && (own->border != "constant" || stage.fill == fill_);
    }
    return through(edge.stage) || at(edge.stage);
  }

 private:
  // Shifts and windows of what is periodic are periodic.
  [[nodiscard]] bool is_periodic() const { return outside_.border == "wrap"; }

  [[nodiscard]] bool commutes_with(const Stage& stage) const {
    if (stage.action == Action::load || stage.counted[axis_]) {
      return false;
    }
    if (outside_.folds()) {
      return stage.window[axis_] == 1 || is_periodic();
    }
    return outside_.border == "zero" && stage.window[axis_] == 1 &&
           (stage.action == Action::window ||
            (stage.action == Action::products && !outside_.exact));
  }

  bool through(int number) {
    if (!commutes_with(stages_[number])) {
      return false;
    }
    const std::size_t before = changed_.size();
    if (std::ranges::all_of(stages_[number].sources, [&](const Edge& edge) { return on(edge); })) {
      mark(number, false);
      return true;
    }
    for (; changed_.size() > before; changed_.pop_back()) {
      stages_[changed_.back().first] = changed_.back().second;
    }
    return false;
  }

  // A load has no fill but zero, and a border stage has one fill and cannot reach the far side.
  bool at(int number) {
    const Stage& stage = stages_[number];
    const auto is_filled = [](const std::optional<Outside>& own) { return own && !own->folds(); };
    const bool fill_suits =
        outside_.folds() || stage.fill == fill_ || std::ranges::none_of(stage.outside, is_filled);
    const bool can = stage.action == Action::load
                         ? outside_.border != "constant"
                         : stage.action == Action::border && !is_periodic() && fill_suits;
    if (!can || stage.extents[axis_] != outside_.length) {
      return false;
    }
    mark(number, true);
    return true;
  }

  void mark(int number, bool applied) {
    Stage& stage = stages_[number];
    changed_.emplace_back(number, stage);
    stage.outside[axis_] = {outside_.border, outside_.length, 0, applied,
                            applied || outside_.folds() || outside_.exact};
    if (fill_) {
      stage.fill = fill_;
    }
  }

  std::vector<Stage>& stages_;
  int axis_;
  Outside outside_;
  std::optional<Value> fill_;
  std::vector<std::pair<int, Stage>> changed_;  // with what they were
};

}  // namespace

bool impose(std::vector<Stage>& stages, const Edge& edge, int axis, const Outside& outside,
            const std::optional<Value>& fill) {
  return Imposition(stages, axis, outside, fill).on(edge);
}

std::vector<Stage> without_unread(std::vector<Stage> stages) {
  std::vector<bool> is_needed(stages.size());
  for (int number = static_cast<int>(stages.size()) - 1; number >= 0; --number) {
    if (is_needed[number] || stages[number].action == Action::store) {
      is_needed[number] = true;
      for (const Edge& edge : stages[number].sources) is_needed[edge.stage] = true;
    }
  }
  std::vector<Stage> needed;
  std::vector<int> numbers;
  for (Stage& stage : stages) {
    for (Edge& edge : stage.sources) edge.stage = numbers[edge.stage];
    const bool stays = is_needed[numbers.size()];
    numbers.push_back(static_cast<int>(needed.size()));
    if (stays) needed.push_back(std::move(stage));
  }
  return needed;
}

}  // namespace autogpu::fusion
