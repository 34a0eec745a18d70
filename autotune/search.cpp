#include "autotune/search.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace autogpu {
namespace {

constexpr double knob_margin = 1.25;       // over the best, within which knobs are worth trying
constexpr double handicap = 0.015;         // for each place down an algorithm's list of settings
constexpr std::size_t most_settings = 32;  // two rounds of compiles on 16 cores
constexpr double final_margin = 1.05;
constexpr std::size_t most_finalists = 4;
constexpr int final_turns = 3;

class Search {
 public:
  explicit Search(Measurer& measurer) : measurer_(&measurer) {}

  [[nodiscard]] bool has_winner() const { return !trials_.empty() && trials_.front().timed(); }
  [[nodiscard]] const std::vector<Trial>& trials() const { return trials_; }

  void measure(std::vector<std::string> recipes) {
    std::erase_if(recipes,
                  [&](const std::string& recipe) { return !asked_.insert(recipe).second; });
    const std::vector<Trial> fresh = measurer_->measure(recipes);
    trials_.insert(trials_.end(), fresh.begin(), fresh.end());
    sort_fastest_first(trials_);
  }

  // The settings of the close algorithms, most promising first, so that they may be cut anywhere.
  // The faster an algorithm was, the further down its list they reach.
  [[nodiscard]] std::vector<std::string> settings_to_try(const std::vector<Contender>& all) const {
    std::multimap<double, std::string> by_promise;
    const std::vector<Trial> close = within(knob_margin);
    for (const Contender& contender : all) {
      const std::vector<std::string>& own = contender.recipes;
      const auto best = std::find_if(close.begin(), close.end(), [&](const Trial& trial) {
        return std::count(own.begin(), own.end(), trial.recipe) > 0;
      });
      for (int place = 1; best != close.end() && place < std::ssize(own); ++place) {
        if (!asked_.contains(own[place]))
          by_promise.emplace(best->ms * (1 + handicap * place), own[place]);
      }
    }
    std::vector<std::string> settings;
    for (const auto& [promise, recipe] : by_promise) {
      if (settings.size() < most_settings) settings.push_back(recipe);
    }
    return settings;
  }

  // Taking turns spreads any drift of the clocks over all. The median replaces the first timing,
  // which was chosen for being low, and was taken while the compilers ran.
  void hold_final() {
    std::vector<Trial> finalists = within(final_margin);
    finalists.resize(std::min(finalists.size(), most_finalists));
    std::vector<std::string> order;
    for (int turn = 0; turn < final_turns; ++turn) {
      for (const Trial& finalist : finalists) order.push_back(finalist.recipe);
    }
    std::map<std::string, std::vector<Trial>> again;
    for (const Trial& trial : measurer_->time_again(order)) again[trial.recipe].push_back(trial);
    for (Trial& trial : trials_) {
      std::vector<Trial>& own = again[trial.recipe];
      sort_fastest_first(own);
      if (!own.empty()) trial = own.back().timed() ? own[own.size() / 2] : own.back();
    }
    sort_fastest_first(trials_);
  }

 private:
  [[nodiscard]] std::vector<Trial> within(double margin) const {
    std::vector<Trial> close = trials_;
    std::erase_if(close, [&](const Trial& trial) {
      return !trial.timed() || trial.ms > margin * trials_.front().ms;
    });
    return close;
  }

  Measurer* measurer_;
  std::set<std::string> asked_;
  std::vector<Trial> trials_;  // fastest first
};

std::vector<std::string> defaults_after(std::vector<std::string> recipes,
                                        const std::vector<Contender>& contenders) {
  for (const Contender& contender : contenders) recipes.push_back(contender.recipes.front());
  return recipes;
}

}  // namespace

std::vector<Trial> search(const SearchSpace& space, Measurer& measurer) {
  Search search(measurer);
  search.measure(defaults_after(space.seeds, space.promising));
  if (!search.has_winner()) search.measure(defaults_after({}, space.reserve));

  std::vector<Contender> all = space.promising;
  all.insert(all.end(), space.reserve.begin(), space.reserve.end());
  search.measure(search.settings_to_try(all));
  search.hold_final();
  return search.trials();
}

std::vector<std::string> likely_recipes(const SearchSpace& space) {
  std::multimap<double, std::string> settings;
  for (const Contender& contender : space.promising) {
    if (contender.estimated_ms > knob_margin * space.promising.front().estimated_ms) break;
    for (int place = 1; place < std::ssize(contender.recipes); ++place) {
      settings.emplace(contender.estimated_ms * (1 + handicap * place), contender.recipes[place]);
    }
  }
  std::vector<std::string> recipes = defaults_after(space.seeds, space.promising);
  const std::size_t most = recipes.size() + most_settings;
  for (const auto& [promise, recipe] : settings) {
    if (recipes.size() < most) recipes.push_back(recipe);
  }
  return recipes;
}

}  // namespace autogpu
