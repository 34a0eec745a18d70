// The commands that only list things.
#include <algorithm>

#include "api/backend.hpp"
#include "api/choices.hpp"
#include "api/commands.hpp"
#include "compiler/ir/traverse.hpp"

namespace autogpu::api {
namespace {

VariantSummary summarise(const ProgramVariant& variant, const Program& program,
                         const CodegenOptions& options) {
  const autogpu::Plan plan = make_plan(
      program, {{.program = program, .choices = variant.choices, .guards_hold = true}}, options);
  VariantSummary summary{.id = variant.id,
                         .family = variant.algorithm.family,
                         .formula = formula(variant.algorithm.result),
                         .kernels = static_cast<int>(plan.alternatives.front().run.size())};
  for (const Step& step : variant.algorithm.derivation) summary.rules.push_back(step.rule);
  return summary;
}

}  // namespace

std::vector<VariantSummary> variants(const Problem& problem, const Options& options) {
  const Catalogue codegen = open_backend(parse_device(options.device), options.strict).codegen;
  const SizedProblem sized = size_problem(problem);
  std::vector<Situation> all = situations(sized, codegen);
  // The situation that allows most has the model's order for most.
  std::stable_sort(all.begin(), all.end(), [](const Situation& a, const Situation& b) {
    return a.variants.size() > b.variants.size();
  });
  std::vector<VariantSummary> summaries;
  for (const Situation& situation : all) {
    for (const ProgramVariant& variant : situation.variants) {
      const auto same = [&](const VariantSummary& summary) { return summary.id == variant.id; };
      if (std::any_of(summaries.begin(), summaries.end(), same)) continue;
      summaries.push_back(summarise(variant, sized.program, codegen));
    }
  }
  return summaries;
}

std::vector<DatabaseListing> list_databases(const Options& options) {
  std::vector<DatabaseListing> listings;
  for (const std::filesystem::path& path :
       options.database.empty() ? all_databases() : std::vector{options.database}) {
    std::optional<DatabaseContents> contents = read_or_warn(path, std::nullopt, options);
    if (!contents || contents->gpu.empty()) continue;
    for (Tuning& tuning : contents->tunings) tuning.trials.resize(1);
    listings.push_back({path, contents->gpu, std::move(contents->tunings)});
  }
  return listings;
}

}  // namespace autogpu::api
