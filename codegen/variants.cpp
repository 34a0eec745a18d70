#include "codegen/variants.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "codegen/lowering.hpp"
#include "codegen/roofline.hpp"
#include "codegen/source.hpp"
#include "compiler/ir/build.hpp"
#include "compiler/ir/traverse.hpp"

namespace autogpu {
namespace {

// Where a region ends: what lies under these is another region's concern.
std::set<Value> region_boundary(const Value& region) {
  std::set<Value> boundary{source_of(region.operand(0)).stored};
  for (int i = 1; i < region.operands().size(); ++i) {
    boundary.insert({region.operand(i), storage_of(region.operand(i))});
  }
  return boundary;
}

// Gives the knobs to every value from `result` down to the boundary.
void assign_knobs(const Value& result, std::set<Value> boundary, const Knobs& knobs,
                  std::map<Value, Knobs>& assigned) {
  for (std::vector<Value> pending{result}; !pending.empty() && !knobs.empty();) {
    const Value value = pending.back();
    pending.pop_back();
    if (boundary.insert(value).second) {
      assigned[value] = knobs;
      pending.insert(pending.end(), value.operands().begin(), value.operands().end());
    }
  }
}

// The groups of one region, by itself.
class RegionSchedule {
 public:
  RegionSchedule(const Value& region, const Algorithm& algorithm, const Knobs& knobs,
                 const Target& target) {
    ScheduleRequest request{{algorithm.result}, target, {}, region_boundary(region)};
    assign_knobs(algorithm.result, request.given, knobs, request.knobs);
    auto made = make_schedule(request);
    if (auto* declined = std::get_if<Declined>(&made)) {
      refusal_ = declined->reason;
      return;
    }
    condition_ = algorithm.condition;
    for (StoredValue& stored : std::get<Schedule>(made)) {
      if (stored.group && stored.value.phase() == Phase::call) {
        condition_ = both(condition_, stored.group->condition());
        knobs_.push_back(stored.group->knobs());
        groups_.push_back(std::move(stored.group));
      }
    }
    for (const auto& knob : knobs) {
      const auto has_it = [&](const Knobs& own) { return own.contains(knob.first); };
      if (std::none_of(knobs_.begin(), knobs_.end(), has_it)) {
        refusal_ = fmt::format("it has no knob '{}'", knob.first);
      }
    }
  }

  [[nodiscard]] const std::optional<std::string>& refusal() const { return refusal_; }
  [[nodiscard]] bool serves(const Bindings& sizes) const {
    return !refusal_ && condition_.evaluate(sizes) != 0;
  }
  [[nodiscard]] const std::vector<std::unique_ptr<Group>>& groups() const { return groups_; }
  [[nodiscard]] const std::vector<Knobs>& knobs() const { return knobs_; }  // of each group

 private:
  std::optional<std::string> refusal_;
  Size condition_ = 1;
  std::vector<std::unique_ptr<Group>> groups_;
  std::vector<Knobs> knobs_;
};

// The default, then each other setting that some group suggests and that changes something.
std::vector<Knobs> knob_settings(const Value& region, const Algorithm& algorithm,
                                 const RegionSchedule& standard, const Target& target) {
  std::vector<Knobs> settings{{}};
  std::set<std::vector<Knobs>> seen{standard.knobs()};
  for (const auto& group : standard.groups()) {
    for (const Knobs& knobs : group->other_knobs()) {
      const RegionSchedule other(region, algorithm, knobs, target);
      if (!other.refusal() && seen.insert(other.knobs()).second) {
        settings.push_back(knobs);
      }
    }
  }
  return settings;
}

// A program after its choices, with what they ask of the plan.
struct Rewritten {
  Program program;
  std::map<Value, Knobs> knobs;
  Size condition = 1;
  std::optional<Value> guard;
  std::vector<std::string> recipes;
};

std::string why_not_derived(const Derivation& derivation, const RuleSet& rules) {
  const std::vector<std::string> names = rules.names();
  for (const Step& step : derivation) {
    if (std::count(names.begin(), names.end(), step.rule) == 0) {
      return fmt::format("there is no rule '{}'", step.rule);
    }
  }
  return "its rules do not hold there";
}

Algorithm derive_or_throw(const Value& region, const Recipe& recipe,
                          const CodegenOptions& options) {
  auto algorithm = options.rules.derive(region, recipe.derivation, options.strict);
  const std::optional<std::string> refusal =
      algorithm ? RegionSchedule(region, *algorithm, recipe.knobs, options.target).refusal()
                : why_not_derived(recipe.derivation, options.rules);
  if (!algorithm || refusal) {
    throw Error(Fault::usage,
                fmt::format("the variant {} does not apply: {}", to_text(recipe), *refusal),
                "`autogpu variants` lists those that do", region.span());
  }
  return std::move(*algorithm);
}

Rewritten rewrite(const Program& program, const Choices& choices, const CodegenOptions& options) {
  Rewritten rewritten{program};
  const auto replace = [&](const Value& original, const Value& region) {
    const auto choice = choices.find(original);
    if (choice == choices.end()) {
      return region;
    }
    const Recipe& recipe = choice->second;
    const Algorithm algorithm = derive_or_throw(region, recipe, options);
    assign_knobs(algorithm.result, region_boundary(region), recipe.knobs, rewritten.knobs);
    rewritten.condition = both(rewritten.condition, algorithm.condition);
    if (algorithm.guard) {
      rewritten.guard = rewritten.guard ? ir::make("and", {*rewritten.guard, *algorithm.guard})
                                        : *algorithm.guard;
    }
    if (std::count(rewritten.recipes.begin(), rewritten.recipes.end(), to_text(recipe)) == 0) {
      rewritten.recipes.push_back(to_text(recipe));
    }
    return algorithm.result;
  };
  const std::vector<Value> outputs = rebuild(program.output_values(), replace);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    rewritten.program.outputs[i].value = outputs[i];
  }
  return rewritten;
}

Alternative lower_scenario(const Scenario& scenario, const CodegenOptions& options,
                           KernelSet& kernels) {
  Rewritten rewritten = rewrite(scenario.program, scenario.choices, options);
  ScheduleRequest request{rewritten.program.output_values(), options.target, rewritten.knobs};
  const std::optional<Value> guard = scenario.guards_hold ? std::nullopt : rewritten.guard;
  if (guard) {
    request.roots.push_back(*guard);
  }
  const auto schedule = make_schedule(request);
  if (const auto* declined = std::get_if<Declined>(&schedule)) {
    throw Error(Fault::internal, "a strategy declined a whole program: " + declined->reason);
  }
  Alternative alternative =
      Lowering::lower(rewritten.program, guard, std::get<Schedule>(schedule), kernels);
  alternative.condition =
      both(both(scenario.condition, rewritten.condition), alternative.condition);
  alternative.description = rewritten.recipes.empty()
                                ? to_text(Derivation{})
                                : fmt::to_string(fmt::join(rewritten.recipes, "; "));
  return alternative;
}

}  // namespace

Bindings window_sizes(const Program& program, const Bindings& sizes) {
  Bindings found;
  for (const Value& region : find_regions(program)) {
    for (const int axis : region.integers("axes")) {
      for (const std::string& symbol : region.operand(1).shape()[axis].symbols()) {
        if (const auto given = sizes.find(symbol); given != sizes.end()) {
          found.insert(*given);
        }
      }
    }
  }
  return found;
}

std::vector<Variant> list_variants(const Value& region, const Bindings& sizes,
                                   const CodegenOptions& options) {
  std::vector<Variant> variants;
  for (Algorithm& algorithm : options.rules.enumerate(region, options.strict)) {
    const RegionSchedule schedule(region, algorithm, {}, options.target);
    if (!schedule.serves(sizes)) {
      continue;
    }
    double milliseconds = 0;
    for (const auto& group : schedule.groups()) {
      milliseconds += estimate_ms(group->work(sizes), options.target);
    }
    std::vector<Knobs> knobs = knob_settings(region, algorithm, schedule, options.target);
    variants.push_back({std::move(algorithm), std::move(knobs), milliseconds});
  }
  std::stable_sort(variants.begin(), variants.end(), [](const Variant& a, const Variant& b) {
    return a.estimated_ms < b.estimated_ms;
  });
  return variants;
}

bool applies(const Recipe& recipe, const Value& region, const Bindings& sizes,
             const CodegenOptions& options) {
  const auto algorithm = options.rules.derive(region, recipe.derivation, options.strict);
  return algorithm &&
         RegionSchedule(region, *algorithm, recipe.knobs, options.target).serves(sizes);
}

Plan make_plan(const Program& program, const std::vector<Scenario>& scenarios,
               const CodegenOptions& options) {
  Plan plan{program};
  KernelSet kernels;
  for (const Scenario& scenario : scenarios) {
    plan.alternatives.push_back(lower_scenario(scenario, options, kernels));
  }
  plan.kernels = kernels.kernels();
  return plan;
}

}  // namespace autogpu
