#include "autotune/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "autotune/records.hpp"
#include "autotune/series.hpp"

namespace autogpu {
namespace {

// Of measured over estimated times, in which near neighbours count far more than others.
class MeanRatio {
 public:
  void add(const Trial& trial, double distance) {
    const double weight = std::pow(distance + 0.05, -3);
    logarithms_ += weight * std::log(trial.ms / trial.estimated_ms);
    weights_ += weight;
  }

  [[nodiscard]] double value() const { return std::exp(logarithms_ / weights_); }

 private:
  double logarithms_ = 0;
  double weights_ = 0;
};

class Calibration {
 public:
  // Only the best trial of each derivation counts. A cap on registers suits one kernel alone, and
  // other knobs one kind of region: another border or type has other code beside the same loops.
  void add(const Tuning& tuning, double distance, bool is_same_kind) {
    std::set<std::string> seen;
    for (const Trial& trial : tuning.trials) {
      const std::string derivation = without_knobs(trial.recipe);
      const bool is_capped =
          trial.recipe.find(register_cap_knob, derivation.size()) != std::string::npos;
      if (!trial.timed() || trial.estimated_ms <= 0 || is_capped) continue;
      if (!is_same_kind && trial.recipe != derivation) continue;
      if (!seen.insert(derivation).second) continue;
      by_derivation_[derivation].add(trial, distance);
      by_algorithm_[algorithm_of(derivation)].add(trial, distance);
      by_algorithm_[any_algorithm].add(trial, distance);
      best_recipes_.emplace(derivation, trial.recipe);
    }
  }

  void correct(Variant& variant) const {
    const std::string derivation = to_text(variant.algorithm.derivation);
    if (by_derivation_.contains(derivation)) {
      variant.estimated_ms *= by_derivation_.at(derivation).value();
      variant.knobs = {knobs_in(best_recipes_.at(derivation))};
    } else if (!by_algorithm_.empty()) {
      const auto own = by_algorithm_.find(algorithm_of(derivation));
      variant.estimated_ms *=
          (own == by_algorithm_.end() ? by_algorithm_.at(any_algorithm) : own->second).value();
    }
  }

 private:
  static constexpr const char* any_algorithm = "";

  static Knobs knobs_in(const std::string& recipe) {
    try {
      return parse_recipe(recipe).knobs;
    } catch (const Error&) {
      return {};  // another release's syntax
    }
  }

  std::map<std::string, MeanRatio> by_derivation_;
  std::map<std::string, MeanRatio> by_algorithm_;
  std::map<std::string, std::string> best_recipes_;  // by derivation
};

}  // namespace

std::vector<Variant> calibrated(std::vector<Variant> variants, const TuningKey& key,
                                const std::vector<Tuning>& neighbours) {
  Calibration calibration;
  for (const Tuning& tuning : neighbours)
    calibration.add(tuning, distance(key, tuning.key).value(), tuning.key.region == key.region);
  for (Variant& variant : variants) calibration.correct(variant);
  std::ranges::stable_sort(variants, {}, &Variant::estimated_ms);
  return variants;
}

Tuning carried_over(Tuning tuning, const std::vector<Variant>& variants) {
  std::map<std::string, double> estimates;
  for (const Variant& variant : variants) {
    estimates.emplace(to_text(variant.algorithm.derivation), variant.estimated_ms);
  }
  const auto is_modelled = [&](const Trial& trial) {
    return trial.estimated_ms > 0 && estimates.contains(without_knobs(trial.recipe));
  };
  const auto best = std::ranges::find_if(tuning.trials, is_modelled);
  if (best == tuning.trials.end()) return tuning;
  for (Trial& trial : tuning.trials) {
    const Trial& guide = is_modelled(trial) ? trial : *best;
    trial.ms *= estimates.at(without_knobs(guide.recipe)) / guide.estimated_ms;
  }
  sort_fastest_first(tuning.trials);
  return tuning;
}

}  // namespace autogpu
