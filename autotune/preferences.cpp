#include "autotune/preferences.hpp"

#include <algorithm>
#include <set>

#include "autotune/calibration.hpp"
#include "autotune/guards.hpp"
#include "autotune/keys.hpp"
#include "compiler/rewrite/form.hpp"
#include "compiler/support/parallel.hpp"

namespace autogpu {
namespace {

// A search that was cut short or narrowed may have passed over a step that its kernel allowed.
bool tried(const Tuning& tuning, const std::string& step) {
  return std::any_of(tuning.trials.begin(), tuning.trials.end(), [&](const Trial& trial) {
    return trial.recipe == step || trial.recipe.starts_with(step + '+') ||
           trial.recipe.starts_with(step + '@');
  });
}

class Ranking {
 public:
  Ranking(const Region& region, const Bindings& sizes, const Evidence& evidence,
          const Catalogue& catalogue)
      : region_(&region), sizes_(&sizes), catalogue_(&catalogue), evidence_(&evidence) {}

  // With its first knobs, if they apply.
  [[nodiscard]] Preference by_model(const Variant& variant) const {
    Recipe recipe{variant.algorithm.derivation, variant.knobs.front()};
    if (!recipe.knobs.empty() && !replay(to_text(recipe))) recipe.knobs.clear();
    return {recipe, variant.algorithm.guard};
  }

  // What to run if the algorithm's guard holds, unless something else is better. A tuning that
  // tried it knows; without one, the model does.
  std::optional<Preference> guarded(const Variant& variant, bool favoured) {
    const Algorithm& algorithm = variant.algorithm;
    if (settled_.contains(*algorithm.guard)) return std::nullopt;
    const std::string step = guarded_step(algorithm);
    const auto tuning = std::ranges::find_if(evidence_->same_window,
                                             [&](const Tuning& one) { return tried(one, step); });
    std::optional<Preference> best;
    if (tuning == evidence_->same_window.end()) {
      if (favoured) best = by_model(variant);
    } else if (const auto found = fastest(*tuning);
               found && found->second.guard == algorithm.guard) {
      best = found->second;
    }
    settled_.insert(*algorithm.guard);
    return best;
  }

  // The fastest recipe without a guard, at the nearest size that has one. Call it last.
  [[nodiscard]] std::optional<Preference> unguarded() const {
    std::optional<Timed> best;
    const Extents* size = nullptr;
    for (const Tuning& tuning : evidence_->same_window) {
      if (best && tuning.key.data != *size) continue;
      const std::optional<Timed> found = fastest(tuning);
      if (!found || found->second.guard || (best && best->first <= found->first)) continue;
      best = found;
      size = &tuning.key.data;
    }
    return best ? std::optional(best->second) : std::nullopt;
  }

 private:
  using Timed = std::pair<double, Preference>;

  // The best trial that still applies, other than those whose guards are settled.
  [[nodiscard]] std::optional<Timed> fastest(const Tuning& tuning) const {
    for (const Trial& trial : tuning.trials) {
      if (!trial.timed()) break;
      const std::optional<Preference> found = replay(trial.recipe);
      if (found && !(found->guard && settled_.contains(*found->guard)))
        return Timed{trial.ms, *found};
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Preference> replay(const std::string& text) const {
    try {
      const Recipe recipe = parse_recipe(text);
      const std::optional<Algorithm> algorithm =
          catalogue_->rules.derive(*region_, recipe.derivation, catalogue_->strict);
      if (!algorithm || !catalogue_->offers(recipe, *region_, *sizes_)) return std::nullopt;
      return Preference{recipe, algorithm->guard, evidence_->is_of_this_device};
    } catch (const Error& error) {
      if (error.fault() != Fault::usage) throw;
      return std::nullopt;  // another release's rule, knob or syntax
    }
  }

  const Region* region_;
  const Bindings* sizes_;
  const Catalogue* catalogue_;
  const Evidence* evidence_;
  std::set<Value> settled_;
};

std::vector<Preference> preferences_among(const std::vector<Variant>& variants,
                                          const Region& region, const Bindings& sizes,
                                          const Records& records, const Catalogue& catalogue) {
  if (region.is_pipeline() && variants.size() == 1) return {{apart_recipe(), {}, /*tuned=*/true}};
  const TuningKey key = key_of(region, sizes, catalogue.strict);
  Evidence evidence = records.around(key);
  for (Tuning& tuning : evidence.same_window) {
    if (tuning.key.data != key.data) tuning = carried_over(std::move(tuning), variants);
  }
  Ranking ranking(region, sizes, evidence, catalogue);
  std::vector<Preference> result;
  std::optional<Preference> by_model;
  for (const Variant& variant : calibrated(variants, key, evidence.neighbours)) {
    if (variant.algorithm.guard) {
      const auto preference = ranking.guarded(variant, /*favoured=*/!by_model);
      if (preference) result.push_back(*preference);
    } else if (!by_model) {
      by_model = ranking.by_model(variant);
    }
  }
  result.push_back(ranking.unguarded().value_or(by_model.value_or(Preference{})));
  return result;
}

}  // namespace

std::string guarded_step(const Algorithm& algorithm) {
  return to_text(Derivation(algorithm.derivation.begin(),
                            algorithm.derivation.begin() + algorithm.guarded_steps));
}

std::vector<Preference> preferences(const Region& region, const Bindings& sizes,
                                    const Records& records, const Catalogue& catalogue) {
  return preferences_among(catalogue.ranking(region, sizes), region, sizes, records, catalogue);
}

Chooser::Chooser(Records records, Catalogue catalogue, ModelSource model_of)
    : records_(std::move(records)), catalogue_(std::move(catalogue)), model_of_(model_of) {}

void Chooser::choose(const std::vector<Region>& regions, const Sizes& sizes, const Pick& pick,
                     Choices& choices) {
  if (regions.empty()) return;
  std::vector<Sized> sized;
  sized.reserve(regions.size());
  for (const Region& region : regions) sized.emplace_back(region, sizes(region));
  rank(sized);
  std::vector<Region> left;
  for (const Sized& one : sized) {
    const Recipe recipe = pick(by_region_.at(one)).recipe;
    choices.emplace(one.first, recipe);
    std::ranges::copy(stages_left(one.first, recipe), std::back_inserter(left));
  }
  choose(left, sizes, pick, choices);
}

void Chooser::complete(Choices& choices, const Sizes& sizes, const Pick& pick) {
  std::vector<Region> left;
  for (const auto& [region, recipe] : choices) {
    std::ranges::copy(stages_left(region, recipe), std::back_inserter(left));
  }
  choose(left, sizes, pick, choices);
}

void Chooser::complete(Choices& choices, const Arguments& arguments) {
  complete(
      choices, [&](const Region&) { return arguments.sizes; },
      [&](const std::vector<Preference>& own) { return first_allowed(own, arguments); });
}

void Chooser::rank(const std::vector<Sized>& regions) {
  std::map<Sized, Sized> forms;  // of the new regions
  std::map<Region, std::set<Bindings>> unranked;
  for (const Sized& one : regions) {
    if (by_region_.contains(one)) continue;
    const Form form = form_of(one.first);
    const Sized& key =
        forms.try_emplace(one, form.region, form.own_sizes(one.second)).first->second;
    if (by_form_.try_emplace(key).second) unranked[key.first].insert(key.second);
  }
  parallel_for(std::ssize(unranked), 1, [&](std::int64_t i, std::int64_t /*end*/) {
    const auto& [form, all_sizes] = *std::next(unranked.begin(), i);
    const Model model = model_of_(form, catalogue_);
    for (const Bindings& sizes : all_sizes) {
      by_form_.at({form, sizes}) =
          preferences_among(model(sizes), form, sizes, records_, catalogue_);
    }
  });
  for (const auto& [one, form] : forms) {
    by_region_[one] = with_guards_of(one.first, by_form_.at(form));
    if (!can_fuse(one, by_region_[one])) {
      by_region_[one] = preferences(one.first, one.second, records_, catalogue_);
    }
  }
}

// A form takes an extent such as W - 2 for a size, and so knows that it is positive. That may prove
// extents equal which the region's own sizes do not.
bool Chooser::can_fuse(const Sized& region, const std::vector<Preference>& own) const {
  return std::ranges::all_of(own, [&](const Preference& preference) {
    return !is_fused(preference.recipe.derivation) ||
           catalogue_.offers(preference.recipe, region.first, region.second);
  });
}

// A form's guards are on its own setups.
std::vector<Preference> Chooser::with_guards_of(const Region& region,
                                                std::vector<Preference> own) const {
  for (Preference& preference : own) {
    if (!preference.guard) continue;
    preference.guard =
        catalogue_.rules.derive(region, preference.recipe.derivation, catalogue_.strict)
            .value()
            .guard;
  }
  return own;
}

std::vector<Region> Chooser::stages_left(const Region& region, const Recipe& recipe) const {
  if (!leaves_stages(region, recipe.derivation)) return {};
  return stages_of(
      catalogue_.rules.derive(region, recipe.derivation, catalogue_.strict).value().results,
      region.surroundings());
}

Preference first_allowed(const std::vector<Preference>& preferences, const Arguments& arguments) {
  return *std::ranges::find_if(preferences, [&](const Preference& preference) {
    return !preference.guard || !guards_holding({*preference.guard}, arguments).empty();
  });
}

}  // namespace autogpu
