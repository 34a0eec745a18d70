#include "api/plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "api/backend.hpp"
#include "api/choices.hpp"
#include "autotune/preferences.hpp"

namespace autogpu::api {
namespace {

struct Decision {
  Choices choices;
  bool tuned = false;
};

std::vector<Tuning> tunings_for(const std::string& gpu, const Options& options) {
  return read_or_warn(database_path(options, gpu), gpu, options)
      .value_or(DatabaseContents{})
      .tunings;
}

Decision decide(const SizedProblem& problem, const Backend& backend, const Options& options) {
  if (options.variant)
    return {named_choices(parse_recipe(*options.variant), problem, backend.codegen)};
  if (backend.is_reference()) return {};
  const std::vector<Tuning> tunings = tunings_for(backend.model(), options);
  Decision decision{.tuned = !problem.regions.empty()};
  for (const Value& region : problem.regions) {
    for (const Preference& preference :
         preferences(region, problem.arguments.sizes, tunings, backend.codegen)) {
      if (preference.guard && guards_holding({*preference.guard}, problem.arguments).empty())
        continue;
      decision.choices.emplace(region, preference.recipe);
      decision.tuned &= preference.tuned;
      break;
    }
  }
  return decision;
}

std::string describe(const std::vector<Value>& regions, const Choices& choices) {
  std::vector<std::string> recipes;
  for (const Value& region : regions) {
    const std::string text = to_text(choices.contains(region) ? choices.at(region) : Recipe{});
    if (std::count(recipes.begin(), recipes.end(), text) == 0) recipes.push_back(text);
  }
  return recipes.empty() ? to_text(Recipe{}) : fmt::to_string(fmt::join(recipes, "; "));
}

void require_setups(const Problem& problem) {
  for (const auto& [name, value] : problem.program.setups) {
    if (problem.arrays.contains(name)) continue;
    throw Error(Fault::data, fmt::format("the setup {} has no value", name));
  }
}

}  // namespace

struct Plan::State {
  Runner runner;
  std::vector<Value> outputs;
  Bindings sizes;
  std::string device;
  std::string variant;
  bool tuned = false;
};

Plan::Plan(const Problem& problem, const Options& options) {
  const Backend backend = open_backend(parse_device(options.device), options.strict);
  require_setups(problem);
  const SizedProblem sized = size_problem(problem);
  const Decision decision = decide(sized, backend, options);
  state_ = std::make_unique<State>(
      State{Runner(backend, lower(backend, sized.program, decision.choices), sized.arguments),
            sized.program.output_values(), sized.arguments.sizes, backend.name,
            describe(sized.regions, decision.choices), decision.tuned});
}

Plan::Plan(Plan&& other) noexcept = default;
Plan& Plan::operator=(Plan&& other) noexcept = default;
Plan::~Plan() = default;

std::vector<Tensor> Plan::run(const Tensors& inputs) { return state_->runner.run(inputs); }

void Plan::enqueue(const std::vector<const void*>& inputs, const std::vector<void*>& outputs,
                   void* stream) {
  state_->runner.run(inputs, outputs, stream);
}

const Bindings& Plan::sizes() const { return state_->sizes; }

Extents Plan::output_shape(int position) const {
  if (position < 0 || position >= std::ssize(state_->outputs)) {
    throw Error(Fault::usage, fmt::format("the program has no output {}", position));
  }
  return evaluate(state_->outputs[position].shape(), state_->sizes);
}

const std::string& Plan::device() const { return state_->device; }
const std::string& Plan::variant() const { return state_->variant; }
bool Plan::tuned() const { return state_->tuned; }
std::int64_t Plan::device_bytes() const { return state_->runner.device_bytes(); }

}  // namespace autogpu::api
