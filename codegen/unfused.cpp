#include "codegen/unfused.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "compiler/rewrite/form.hpp"

namespace autogpu {

UnfusedVariants::UnfusedVariants(const Region& pipeline, const CodegenOptions& options,
                                 const ModelMaker& make_stage_model)
    : options_(options),
      given_(pipeline.surroundings()),
      algorithms_(options.rules.spanning().enumerate(pipeline, options.strict)) {
  algorithms_.front() = ended(algorithms_.front(), Ending::apart, pipeline).value();
  std::map<Region, std::shared_ptr<const Model>> by_form;
  for (const Algorithm& algorithm : algorithms_) {
    for (const Region& stage : stages_of(algorithm.results, given_)) {
      std::shared_ptr<const Model>& model = by_form[form_of(stage).region];
      if (!model) model = std::make_shared<Model>(make_stage_model(stage, options));
      models_.emplace(stage, model);
    }
  }
}

std::vector<Unfused> UnfusedVariants::at(const Bindings& sizes) const {
  std::map<const Model*, Recipe> favourites;
  const auto favourite = [&](const Model& model) {
    const auto [known, is_new] = favourites.try_emplace(&model);
    if (is_new) {
      const std::vector<Variant> variants = model(sizes);
      const auto is_unguarded = [](const Variant& variant) { return !variant.algorithm.guard; };
      known->second = {std::ranges::find_if(variants, is_unguarded)->algorithm.derivation};
    }
    return known->second;
  };
  std::vector<Unfused> all;
  for (const Algorithm& algorithm : algorithms_) {
    if (algorithm.condition.evaluate(sizes) == 0) continue;
    Choices choices;
    for (const Region& stage : stages_of(algorithm.results, given_)) {
      choices.emplace(stage, favourite(*models_.at(stage)));
    }
    all.push_back({algorithm, rewrite(algorithm.results, choices, options_, given_)});
  }
  return all;
}

std::optional<Algorithm> derive_unfused(const Recipe& recipe, const Region& pipeline,
                                        const CodegenOptions& options) {
  if (recipe.derivation.empty() || is_fused(recipe.derivation) || !recipe.knobs.empty()) {
    return std::nullopt;
  }
  return options.rules.spanning().derive(pipeline, recipe.derivation, options.strict);
}

bool applies_unfused(const Recipe& recipe, const Region& pipeline, const Bindings& sizes,
                     const CodegenOptions& options) {
  const std::optional<Algorithm> algorithm = derive_unfused(recipe, pipeline, options);
  return algorithm && algorithm->condition.evaluate(sizes) != 0;
}

}  // namespace autogpu
