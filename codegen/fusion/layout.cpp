#include "codegen/fusion/layout.hpp"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "codegen/fusion/fusible.hpp"
#include "codegen/fusion/taps.hpp"
#include "codegen/roofline.hpp"
#include "compiler/ir/operator.hpp"
#include "compiler/support/integers.hpp"

namespace autogpu::fusion {
namespace {

constexpr int pack = 4;

double map_instructions(const Value& value) {
  static const std::set<std::string_view> single{
      "add",  "subtract", "multiply", "negate", "abs",   "minimum", "maximum", "where",
      "less", "and",      "or",       "not",    "equal", "real",    "imag"};
  if (single.contains(value.op().name())) {
    return 1;
  }
  return value.is("cast") ? 3 : value.is("divide") || value.is("sqrt") ? 9 : 24;
}

// For one position, without moving data.
double arithmetic(const Layout& layout, const Stage& stage, const PhasePlan& plan) {
  const double size = window_size(stage);
  switch (stage.action) {
    case Action::map:
      return map_instructions(stage.value);
    case Action::products:
      return (is_complex(stage.type) ? 4 : 1) * multiplications(layout.pipeline, stage);
    case Action::window: {
      const int run = stage.window[x_axis] > 1 ? plan.columns : plan.rows;
      return stage.window[z_axis] > 1 ? size : std::min(size - 1, 2 + size / run);
    }
    case Action::median:
      return size * (4 + size / 2);
    default:
      return 1;
  }
}

// Shared memory moves a word in the time of four instructions, though others may issue meanwhile.
double reading(const Layout& layout, const Stage& stage, const PhasePlan& plan) {
  constexpr double per_word = 1.5;
  const auto extent = [&](Role role) { return layout.march == role ? 1 : stage.window[role]; };
  return per_word * extent(z_axis) * (plan.rows + extent(y_axis) - 1) *
         (plan.columns + extent(x_axis) - 1);
}

// Samples that lie apart along a row take a sector each, unless they are a pixel's colours, which
// neighbouring blocks share through the L2 cache.
double bytes_a_sample(const Pipeline& pipeline, const Stage& stage, const Bindings& sizes) {
  constexpr int sector = 32;
  const Size stride = strides_along(pipeline, stage.value, stage.index)[x_axis].substitute(sizes);
  const double size = bytes_of(stage.value.element());
  const double apart = size * static_cast<double>(stride.constant().value_or(sector));
  return apart < sector ? (3 * size + apart) / 4 : sector;
}

double bytes_moved(const Pipeline& pipeline, Action action, const Bindings& sizes) {
  std::set<std::pair<Value, Index>> arrays;
  double bytes = 0;
  for (const Stage& stage : pipeline.stages) {
    const auto is_whole = [&](Role role) {
      return !pipeline.has(role) || stage.extents[role] != 0;
    };
    if (stage.action == action && std::ranges::all_of(roles, is_whole) &&
        arrays.emplace(stage.value, stage.index).second) {
      bytes += bytes_a_sample(pipeline, stage, sizes);
    }
  }
  return bytes;
}

}  // namespace

Area Area::around(const Area& core, const Reach& reach) {
  Area area;
  for (const Role role : roles) {
    const int step = role == x_axis ? pack : 1;
    area.low[role] = round_down(core.low[role] + reach.low[role], step);
    const int end = core.low[role] + core.size[role] + reach.high[role];
    area.size[role] = round_up(end - area.low[role], step);
  }
  return area;
}

Area Area::with(const Area& other) const {
  Area hull;
  for (const Role role : roles) {
    hull.low[role] = std::min(low[role], other.low[role]);
    hull.size[role] =
        std::max(low[role] + size[role], other.low[role] + other.size[role]) - hull.low[role];
  }
  return hull;
}

bool Layout::has_stages_in(int phase) const { return std::ranges::count(phases, phase) > 0; }

bool Layout::has_state(int stage) const {
  return march && pipeline.stages[stage].window[*march] > 1;
}

Reach Layout::reach_of(const Stage& stage, const Edge& edge) const {
  Reach reach = Reach{}.through(stage, edge);
  if (march) {
    reach.low[*march] = reach.high[*march] = 0;
  }
  return reach;
}

bool Layout::needs_neighbours(const Stage& stage, const Edge& edge) const {
  return reach_of(stage, edge) != Reach{} ||
         (!march && (folds(stage) || stage.action == Action::median || terms(stage) > longest_run));
}

// In a strip, a thread has the same columns in all even phases.
bool Layout::reads_shared(int stage, const Edge& edge) const {
  const Action source = pipeline.stages[edge.stage].action;
  if (source == Action::load || source == Action::uniform) {
    return source == Action::load && !is_repeated(edge.stage);
  }
  const bool same_patch =
      phases[stage] == phases[edge.stage] ||
      (march == y_axis && phases[stage] % 2 == 0 && phases[edge.stage] % 2 == 0);
  return !same_patch || needs_neighbours(pipeline.stages[stage], edge);
}

bool Layout::is_repeated(int stage) const {
  const Stage& load = pipeline.stages[stage];
  const auto repeats = [&](Role role) { return pipeline.has(role) && load.extents[role] == 0; };
  const auto has_border = [&](Role role) { return load.applies_border(role); };
  const auto reads_in_place = [&](const Stage& reader) {
    return std::ranges::all_of(reader.sources, [&](const Edge& edge) {
      return edge.stage != stage || (reader.action == Action::map && edge.offset == Offsets(3, 0));
    });
  };
  return load.action == Action::load && (repeats(y_axis) || repeats(x_axis)) &&
         std::ranges::none_of(roles, has_border) &&
         std::ranges::all_of(pipeline.stages, reads_in_place);
}

bool Layout::is_fetched(int stage) const {
  return pipeline.stages[stage].action == Action::load && buffers[stage];
}

bool Layout::is_heavy(int phase) const {
  constexpr int many_stages = 160;
  return std::ranges::count(phases, phase) > many_stages;
}

Area Layout::fetched(int load) const {
  Area area = buffers[load].value().area;
  if (march) {
    area.size[z_axis] = 1;  // one slot of the ring
  }
  return area;
}

void Layout::place_buffers() {
  std::vector<int> last_reads(phases.size());
  std::vector<int> order;
  for (int stage = 0; stage < pipeline.size(); ++stage) {
    for (const Edge& edge : pipeline.stages[stage].sources) {
      const bool is_ring = march && phases[edge.stage] == 0;
      const int last = is_ring ? static_cast<int>(plans.size()) : phases[stage];
      last_reads[edge.stage] = std::max(last_reads[edge.stage], last);
    }
    if (buffers[stage]) {
      order.push_back(stage);
    }
  }
  std::ranges::stable_sort(order, {}, [&](int stage) { return phases[stage]; });

  std::set<std::array<int, 3>> taken;  // start, end, last read
  for (const int stage : order) {
    SharedArray& buffer = buffers[stage].value();
    const int elements = buffer.area.size[z_axis] * buffer.area.size[y_axis] * buffer.pitch();
    const int bytes = round_up(elements * bytes_of(stored_type(pipeline.stages[stage])), 16);
    for (const auto& [start, end, last_read] : taken) {
      if (last_read >= phases[stage] && start < buffer.offset + bytes) {
        buffer.offset = std::max(buffer.offset, end);
      }
    }
    taken.insert({buffer.offset, buffer.offset + bytes, last_reads[stage]});
    shared_bytes = std::max(shared_bytes, buffer.offset + bytes);
  }
}

double Layout::instructions() const {
  constexpr double per_phase = 12;  // and thread
  constexpr double per_fetch = 35;
  double total = 0;
  for (int number = 0; number < pipeline.size(); ++number) {
    const Stage& stage = pipeline.stages[number];
    const PhasePlan& plan = plans[phases[number]];
    if (stage.sources.empty()) {
      total += buffers[number] ? per_fetch * threads * (march == y_axis ? 1 : 2) : 0;
      continue;
    }
    const double slowness = bytes_of(real_type(stage.type)) == 8 ? 2 : 1;
    const double moves = (buffers[number] ? 1 : 0) + (stage.action == Action::store ? 2 : 0);
    double patch = slowness * plan.rows * plan.columns * (arithmetic(*this, stage, plan) + moves);
    for (const Edge& edge : stage.sources) {
      patch += reads_shared(number, edge) ? slowness * reading(*this, stage, plan) : 0;
    }
    // The last turn of a phase may leave warps idle.
    total += patch * (plan.patches() + round_up(plan.patches(), threads)) / 2;
  }
  return total + per_phase * threads * static_cast<double>(plans.size());
}

// Halos mostly come from the L2 cache.
double Layout::bytes(double halo, const Bindings& sizes) const {
  return bytes_moved(pipeline, Action::load, sizes) * (3 + halo) / 4 +
         bytes_moved(pipeline, Action::store, sizes);
}

Work Layout::with_alignment(Work work, const Bindings& sizes) const {
  if (pipeline.has(y_axis)) {
    work.instructions += count_of(product(pipeline.frame), sizes) *
                         cost_of_alignment(pipeline.extent(x_axis).evaluate(sizes), 4);
  }
  return work;
}

ElementType stored_type(const Stage& stage) {
  return stage.action == Action::load ? stage.value.element() : stage.type;
}

}  // namespace autogpu::fusion
