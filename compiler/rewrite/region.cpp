#include "compiler/rewrite/region.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "compiler/ir/operator.hpp"
#include "compiler/ir/traverse.hpp"
#include "compiler/ir/window.hpp"
#include "compiler/operators/matmul.hpp"
#include "compiler/operators/pairs.hpp"
#include "compiler/operators/rates.hpp"
#include "compiler/registers/batch.hpp"
#include "compiler/rewrite/pipelines.hpp"

namespace autogpu {
namespace {

Shape size_attribute(const Value& stage) { return stage.sizes("size"); }

Shape kernel_and_rates(const Value& stage) {
  Shape window = window_of(stage);
  for (const char* rate : {"up", "down"}) {
    window.insert(window.end(), stage.sizes(rate).begin(), stage.sizes(rate).end());
  }
  return window;
}

Shape section_count(const Value& stage) { return {stage.operand(1).shape()[0]}; }

Shape inner_axis(const Value& stage) { return {inner_length(stage)}; }

Shape no_extents(const Value& /*stage*/) { return {}; }

Shape depth_alone(const Value& stage) { return {depth_of(stage)}; }

Shape depth_and_count(const Value& stage) { return {depth_of(stage), stage.shape().back()}; }

Shape within_items(const Value& stage) {
  return registers::find_small_items(stage).value().inner_extents();
}

// A loop or a solve has knobs if it runs in registers, and sizes decide its length.
bool runs_in_registers(const Value& value) {
  return (!value.is("iterate") || Loop(value).length) && registers::find_small_items(value);
}

bool always(const Value& /*value*/) { return true; }

enum class Fusion : std::uint8_t { never, possible };

struct StageKind {
  std::string_view op;
  Shape (*extents)(const Value& stage);  // see compiled_extents
  Fusion fusion = Fusion::never;
  bool (*has_variants)(const Value& value) = always;
};

// The operators that have variants.
constexpr std::array stage_kinds{
    StageKind{"correlate", window_of, Fusion::possible},
    StageKind{"lcc", window_of},
    StageKind{"window_sum", window_of, Fusion::possible},
    StageKind{"window_min", window_of, Fusion::possible},
    StageKind{"window_max", window_of, Fusion::possible},
    StageKind{"window_median", window_of, Fusion::possible},
    StageKind{"sosfilt", section_count},
    StageKind{"dft", size_attribute},
    StageKind{"polyphase", kernel_and_rates, Fusion::possible},
    StageKind{"matmul", inner_axis},
    StageKind{"cumsum", no_extents},
    StageKind{"scan", no_extents},
    StageKind{"reduce", no_extents},
    StageKind{"distances", depth_alone},
    StageKind{"best_distances", depth_and_count},
    StageKind{"best_products", depth_and_count},
    StageKind{"iterate", within_items, Fusion::never, runs_in_registers},
    StageKind{"solve", within_items, Fusion::never, runs_in_registers},
};

const StageKind* find_stage_kind(const Value& value) {
  const auto* const found = std::ranges::find(stage_kinds, value.op().name(), &StageKind::op);
  if (found == stage_kinds.end() || value.phase() != Phase::call) return nullptr;
  return found->has_variants(value) ? found : nullptr;
}

}  // namespace

Region::Region(const Value& stage) : results{stage} {
  for (const Value& read : prerequisites(stage)) boundary.insert(read);
}

Region::Region(std::vector<Value> own_results, std::set<Value> own_boundary)
    : results(std::move(own_results)), boundary(std::move(own_boundary)) {}

std::vector<Value> Region::nodes() const { return topological_order(results, boundary); }

bool Region::is_pipeline() const { return *this != Region(results.front()); }

bool Region::is_sliding_product() const {
  if (is_pipeline() || !stage().is("correlate")) return !is_pipeline() && stage().is("lcc");
  const Value& x = stage().operand(0);
  return !stuffing_of(x.is("pad") ? x.operand(0) : x);
}

std::set<Value> Region::surroundings() const {
  std::set<Value> found;
  for (std::vector<Value> pending(boundary.begin(), boundary.end()); !pending.empty();) {
    const Value value = pending.back();
    pending.pop_back();
    if (found.insert(value).second && is_view_or_cast(value)) {
      pending.insert(pending.end(), value.operands().begin(), value.operands().end());
    }
  }
  return found;
}

bool is_stage(const Value& value) { return find_stage_kind(value) != nullptr; }

bool joins_pipelines(const Value& stage) {
  const StageKind& kind = *find_stage_kind(stage);
  return kind.fusion == Fusion::possible && is_fixed(kind.extents(stage));
}

Shape compiled_extents(const Region& region) {
  Shape window;
  for (const Region& stage : stages_of(region.results, region.boundary)) {
    const Shape own = find_stage_kind(stage.stage())->extents(stage.stage());
    window.insert(window.end(), own.begin(), own.end());
  }
  return window;
}

std::vector<Region> stages_of(const std::vector<Value>& results, const std::set<Value>& boundary) {
  std::vector<Region> stages;
  std::set<Value> in_bodies;  // of stages, whose kernels compute all of that
  for (const Value& value : topological_order(results, boundary)) {
    if (!is_stage(value)) continue;
    for (const Value& node : stages.emplace_back(value).nodes()) {
      if (node != value) in_bodies.insert(node);
    }
  }
  std::erase_if(stages, [&](const Region& stage) { return in_bodies.contains(stage.stage()); });
  return stages;
}

std::vector<Region> find_regions(const Program& program) {
  std::vector<Region> regions = stages_of(program.output_values());
  const std::vector<Region> pipelines = find_pipelines(program.output_values());
  regions.insert(regions.end(), pipelines.begin(), pipelines.end());
  return regions;
}

std::vector<Region> outermost(const std::vector<Region>& regions) {
  std::vector<Region> outer;
  std::set<Value> held;
  for (const Region& region : regions) {
    if (!region.is_pipeline()) continue;
    outer.push_back(region);
    for (const Value& node : region.nodes()) held.insert(node);
  }
  for (const Region& region : regions) {
    if (!region.is_pipeline() && !held.contains(region.stage())) outer.push_back(region);
  }
  return outer;
}

}  // namespace autogpu
