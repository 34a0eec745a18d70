#include "codegen/region_schedule.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "codegen/roofline.hpp"
#include "codegen/source.hpp"
#include "compiler/ir/operator.hpp"
#include "compiler/ir/traverse.hpp"
#include "compiler/rewrite/pipelines.hpp"

namespace autogpu {
namespace {

constexpr int fewest_registers = 32;

// What a region finds in memory: what lies under these is another region's concern.
std::set<Value> stored_boundary(const Region& region) {
  std::set<Value> stored;
  std::vector<Value> whole(region.boundary.begin(), region.boundary.end());
  if (!region.is_pipeline() && !is_binder(region.stage())) {
    const std::vector<Value>& operands = region.stage().operands();
    stored.insert(source_of(operands.front()).stored);
    whole.assign(operands.begin() + 1, operands.end());
  }
  for (const Value& value : whole) stored.insert({value, storage_of(value)});
  return stored;
}

// The same, but stuffing samples is charged to the region, whose rules can avoid it.
std::set<Value> unstuffed_boundary(const Region& region) {
  std::set<Value> stored;
  for (const Value& value : stored_boundary(region)) {
    const bool is_stuffed = value.is("stuff") && value.phase() == Phase::call;
    stored.insert(is_stuffed ? source_of(value.operand(0)).stored : value);
  }
  return stored;
}

// Where fusion stops. A rule may have taken a view off the boundary, such as the stuffing, and what
// made the array under it is still another region's.
std::set<Value> fused_boundary(const Region& region) {
  std::set<Value> under = region.surroundings();
  std::erase_if(under, is_view_or_cast);
  for (const Value& node : region.nodes()) under.erase(node);
  under.merge(stored_boundary(region));
  return under;
}

// Gives the knobs to every value from the results down to the boundary.
void assign_knobs(const std::vector<Value>& results, const std::set<Value>& boundary,
                  const Knobs& knobs, ScheduleRequest& request) {
  if (knobs.empty()) return;
  for (const Value& value : topological_order(results, boundary)) request.knobs[value] = knobs;
}

}  // namespace

std::variant<std::optional<Fusion>, Declined> impose(const Placed& placed,
                                                     ScheduleRequest& request) {
  const auto& [region, recipe, algorithm] = placed;
  Knobs own = recipe.knobs;
  const auto cap = own.extract(register_cap_knob);
  if (cap && (cap.mapped() < fewest_registers || cap.mapped() > most_registers)) {
    return Declined{
        fmt::format("a thread has {} to {} registers", fewest_registers, most_registers)};
  }
  if (!is_fused(recipe.derivation)) {
    assign_knobs(algorithm.results, unstuffed_boundary(region), recipe.knobs, request);
    return std::nullopt;
  }
  const Scheme scheme =
      ending_of(recipe.derivation) == Ending::march ? Scheme::march : Scheme::tile;
  auto fused = fuse({algorithm.results, fused_boundary(region), scheme, request.target, own});
  if (auto* declined = std::get_if<Declined>(&fused)) return std::move(*declined);
  auto& fusion = std::get<Fusion>(fused);
  for (const JointGroup& group : fusion.groups) {
    request.joint.push_back(group);
    if (!cap) continue;
    for (const Value& root : group.roots) request.knobs[root] = {{cap.key(), cap.mapped()}};
  }
  return std::move(fusion);
}

RegionSchedule::RegionSchedule(const Placed& placed, const Target& target)
    : RegionSchedule(placed.region, {placed.algorithm.results, {placed}}, target) {
  for (const auto& knob : placed.recipe.knobs) {
    const auto has_it = [&](const Knobs& own) { return own.contains(knob.first); };
    if (!refusal_ && knob.first != register_cap_knob && std::ranges::none_of(knobs_, has_it)) {
      refusal_ = fmt::format("it has no knob '{}'", knob.first);
    }
  }
}

RegionSchedule::RegionSchedule(const Region& region, const Rewritten& rewritten,
                               const Target& target) {
  ScheduleRequest request{rewritten.roots, target, {}, unstuffed_boundary(region)};
  for (const Placed& placed : rewritten.placed) {
    auto imposed = impose(placed, request);
    if (was_declined(imposed)) return;
    fusion_ = std::get<std::optional<Fusion>>(std::move(imposed));
    condition_ = both(condition_, placed.algorithm.condition);
  }
  auto made = make_schedule(request);
  if (was_declined(made)) return;
  for (StoredValue& stored : std::get<Schedule>(made)) {
    if (stored.group && stored.value.phase() == Phase::call) {
      condition_ = both(condition_, stored.group->condition());
      knobs_.push_back(stored.group->knobs());
      groups_.push_back(std::move(stored.group));
    }
  }
  if (fusion_) knobs_ = {fusion_->knobs};
}

std::vector<Knobs> RegionSchedule::other_knobs() const {
  if (fusion_) return fusion_->other_knobs;
  std::vector<Knobs> all;
  for (const auto& group : groups_) {
    for (Knobs& knobs : group->other_knobs()) all.push_back(std::move(knobs));
  }
  return all;
}

double RegionSchedule::estimated_ms(const Bindings& sizes, const Target& target) const {
  double milliseconds = 0;
  for (const auto& group : groups_) milliseconds += estimate_ms(group->work(sizes), target);
  return milliseconds;
}

}  // namespace autogpu
