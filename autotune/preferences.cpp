#include "autotune/preferences.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "autotune/workload.hpp"

namespace autogpu {
namespace {

// The tunings that speak for the key: that of its own size first, then by the ratio of the sizes,
// and for one size, that of the least special kernel first.
std::vector<const Tuning*> nearest_first(const TuningKey& key, const std::vector<Tuning>& tunings) {
  const auto ratio = [&](const Tuning* tuning) {
    const auto own = static_cast<double>(element_count(key.data));
    const auto other = static_cast<double>(element_count(tuning->key.data));
    return std::max(own / other, other / own);
  };
  std::vector<const Tuning*> near;
  for (const Tuning& tuning : tunings) {
    if (tuning.key.region == key.region && tuning.key.window == key.window &&
        tuning.key.strict == key.strict && ratio(&tuning) <= similar_size) {
      near.push_back(&tuning);
    }
  }
  const auto order = [&](const Tuning* tuning) {
    return std::tuple(tuning->key.data != key.data, ratio(tuning), tuning->key.guards.size());
  };
  std::stable_sort(near.begin(), near.end(),
                   [&](const Tuning* a, const Tuning* b) { return order(a) < order(b); });
  return near;
}

// A search that was cut short or narrowed may have passed over a step that its kernel allowed.
bool tried(const Tuning& tuning, const std::string& step) {
  return std::any_of(tuning.trials.begin(), tuning.trials.end(), [&](const Trial& trial) {
    return trial.recipe.substr(0, trial.recipe.find_first_of("+@")) == step;
  });
}

class Ranking {
 public:
  Ranking(const Value& region, const Bindings& sizes, const std::vector<Tuning>& tunings,
          const Catalogue& catalogue)
      : region_(&region),
        sizes_(&sizes),
        catalogue_(&catalogue),
        near_(nearest_first(key_of(region, sizes, catalogue.strict), tunings)) {}

  // What to run if the algorithm's guard holds, unless something else is better. A tuning that
  // tried it knows; without one, the model does.
  std::optional<Preference> guarded(const Algorithm& algorithm, bool favoured) {
    if (settled_.contains(*algorithm.guard)) return std::nullopt;
    const std::string step = guarded_step(algorithm);
    const auto tuning = std::find_if(near_.begin(), near_.end(),
                                     [&](const Tuning* one) { return tried(*one, step); });
    std::optional<Preference> best;
    if (tuning == near_.end()) {
      if (favoured) best = {{algorithm.derivation}, algorithm.guard};
    } else if (const auto found = fastest(**tuning);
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
    for (const Tuning* tuning : near_) {
      if (best && tuning->key.data != *size) continue;
      const std::optional<Timed> found = fastest(*tuning);
      if (!found || found->second.guard || (best && best->first <= found->first)) continue;
      best = found;
      size = &tuning->key.data;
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
      return Preference{recipe, algorithm->guard, /*tuned=*/true};
    } catch (const Error& error) {
      if (error.fault() != Fault::usage) throw;
      return std::nullopt;  // another release's rule, knob or syntax
    }
  }

  const Value* region_;
  const Bindings* sizes_;
  const Catalogue* catalogue_;
  std::vector<const Tuning*> near_;
  std::set<Value> settled_;
};

}  // namespace

TuningKey key_of(const Value& region, const Bindings& sizes, bool strict) {
  return {.region = to_text(kind_of(region)),
          .data = evaluate(region.shape(), sizes),
          .window = evaluate(window_of(region), sizes),
          .strict = strict};
}

std::string guarded_step(const Algorithm& algorithm) {
  return to_text(Derivation{algorithm.derivation.front()});
}

std::vector<Preference> preferences(const Value& region, const Bindings& sizes,
                                    const std::vector<Tuning>& tunings,
                                    const Catalogue& catalogue) {
  Ranking ranking(region, sizes, tunings, catalogue);
  std::vector<Preference> result;
  std::optional<Preference> by_model;
  for (const Variant& variant : catalogue.variants(region, sizes)) {
    if (variant.algorithm.guard) {
      const auto preference = ranking.guarded(variant.algorithm, /*favoured=*/!by_model);
      if (preference) result.push_back(*preference);
    } else if (!by_model) {
      by_model = {{variant.algorithm.derivation}};
    }
  }
  result.push_back(ranking.unguarded().value_or(by_model.value()));
  return result;
}

}  // namespace autogpu
