#include "api/choices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <map>

namespace autogpu::api {
namespace {

constexpr const char* variants_hint = "`autogpu variants` lists those that apply";

void add_variant(std::vector<ProgramVariant>& variants, const Value& region,
                 const Algorithm& algorithm) {
  const std::string id = to_text(algorithm.derivation);
  auto known = std::find_if(variants.begin(), variants.end(),
                            [&](const ProgramVariant& variant) { return variant.id == id; });
  if (known == variants.end()) known = variants.insert(known, {id, algorithm});
  known->choices.emplace(region, Recipe{algorithm.derivation});
}

}  // namespace

SizedProblem size_problem(const Problem& problem) {
  const Program& program = problem.program;
  std::map<std::string, Extents> shapes;
  for (const auto& [name, array] : problem.arrays) shapes.emplace(name, array.shape());
  Arguments arguments{learn_sizes(program, shapes, problem.sizes)};
  check_sizes(program, arguments.sizes);

  for (const auto* list : {&program.setups, &program.inputs}) {
    for (const auto& [name, value] : *list) {
      if (!problem.arrays.contains(name)) continue;
      arguments.arrays.emplace(name, problem.arrays.at(name).converted(value.element()));
    }
  }
  const Program specialised = specialise(program, window_sizes(program, arguments.sizes));
  return {specialised, find_regions(specialised), arguments};
}

Choices named_choices(const Recipe& recipe, const SizedProblem& problem, const Catalogue& options) {
  Choices choices;
  bool guard_failed = false;
  for (const Value& region : problem.regions) {
    const auto algorithm = options.rules.derive(region, recipe.derivation, options.strict);
    if (!algorithm || !options.offers(recipe, region, problem.arguments.sizes)) continue;
    if (algorithm->guard && guards_holding({*algorithm->guard}, problem.arguments).empty()) {
      guard_failed = true;
    } else {
      choices.emplace(region, recipe);
    }
  }
  if (!choices.empty() || recipe == Recipe{}) return choices;
  if (!guard_failed) refuse_recipe(recipe, problem.program, options);
  throw Error(Fault::usage,
              fmt::format("the variant {} does not apply: the kernel's values fail its guard",
                          to_text(recipe)),
              variants_hint);
}

void refuse_recipe(const Recipe& recipe, const Program& program, const CodegenOptions& options) {
  const std::vector<Value> regions = find_regions(program);
  // The code generator knows every reason but the sizes.
  if (!regions.empty()) make_plan(program, {{program, {{regions.front(), recipe}}}}, options);
  throw Error(Fault::usage,
              fmt::format("the variant {} does not apply: {}", to_text(recipe),
                          regions.empty() ? "the program has no sliding product on an input"
                                          : "it does not suit these sizes"),
              variants_hint);
}

std::vector<Situation> situations(const SizedProblem& problem, const Catalogue& options) {
  std::map<Value, std::vector<Variant>> variants;
  std::vector<Value> guards;
  for (const Value& region : problem.regions) {
    variants[region] = options.variants(region, problem.arguments.sizes);
    for (const Value& guard : guards_of(variants[region])) guards.push_back(guard);
  }
  std::vector<Situation> result;
  for (const GuardOutcome& outcome : guard_outcomes(problem.program, problem.arguments, guards)) {
    Situation& situation = result.emplace_back(Situation{outcome.setups});
    for (const Value& region : problem.regions) {
      for (const Variant& variant : allowed(variants.at(region), outcome.holding)) {
        add_variant(situation.variants, region, variant.algorithm);
      }
    }
    if (problem.regions.empty()) {
      const Algorithm itself{.family = "general", .result = problem.program.outputs.at(0).value};
      situation.variants.push_back({to_text(itself.derivation), itself});
    }
  }
  return result;
}

std::vector<Subject> named_subjects(const std::vector<Situation>& all, const Recipe& recipe,
                                    SizedProblem problem, const Catalogue& options) {
  std::vector<Subject> subjects;
  std::exception_ptr refusal;
  for (const Situation& situation : all) {
    problem.arguments.arrays = situation.setups;
    try {
      subjects.push_back({to_text(recipe), named_choices(recipe, problem, options), &situation});
    } catch (const Error&) {
      refusal = std::current_exception();
    }
    if (!refusal) break;  // the first situation allows it
  }
  if (subjects.empty()) std::rethrow_exception(refusal);
  return subjects;
}

}  // namespace autogpu::api
