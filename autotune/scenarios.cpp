#include "autotune/scenarios.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "autotune/preferences.hpp"
#include "autotune/workload.hpp"
#include "codegen/plan_usage.hpp"
#include "compiler/ir/build.hpp"

namespace autogpu {
namespace {

constexpr double typical_count = 1 << 24;         // of a large result's elements
constexpr int portable_shared_bytes = 48 * 1024;  // which every GPU has
constexpr std::size_t most_windows = 64;

std::set<std::string> window_symbols(const Value& region) {
  return product(window_of(region)).symbols();
}

bool has_open_window(const Value& region) { return !window_symbols(region).empty(); }

// The sizes that only take from the region's shape, as M does in x[M:], each with the value 1.
Bindings shrinking_sizes(const Value& region) {
  Size total = 0;
  for (const Size& extent : region.shape()) total = total + extent;
  Bindings base;
  for (const std::string& name : total.symbols()) base[name] = 64;
  Bindings shrinking;
  for (const auto& [name, value] : base) {
    Bindings larger = base;
    larger[name] *= 2;
    if (total.evaluate(larger) < total.evaluate(base)) shrinking[name] = 1;
  }
  return shrinking;
}

// `known`, and for the other sizes the least one value at which the region has `count` elements,
// or as many as it can have.
Bindings sample_sizes(const Program& program, const Value& region, Bindings known, double count) {
  known.merge(shrinking_sizes(region));
  const auto with = [&](std::int64_t extent) {
    Bindings sizes = known;
    for (const std::string& name : program.sizes) sizes.emplace(name, extent);
    return sizes;
  };
  const auto elements = [&](std::int64_t extent) {
    double total = 1;
    for (const std::int64_t n : evaluate(region.shape(), with(extent))) {
      total *= static_cast<double>(std::max<std::int64_t>(n, 0));
    }
    return total;
  };
  constexpr std::int64_t limit = std::int64_t{1} << 36;
  std::int64_t high = 1024;
  while (high < limit && elements(high) < count &&
         (elements(high) == 0 || elements(2 * high) > elements(high))) {
    high *= 2;
  }
  for (std::int64_t step = high / 2; step > 0; step /= 2) {
    if (elements(high - step) >= count) high -= step;
  }
  return with(high);
}

std::vector<const Tuning*> tunings_of_kind(const Value& region, const std::vector<Tuning>& tunings,
                                           bool strict) {
  const std::string kind = to_text(kind_of(region));
  std::vector<const Tuning*> found;
  for (const Tuning& tuning : tunings) {
    if (tuning.key.region == kind && tuning.key.strict == strict) found.push_back(&tuning);
  }
  return found;
}

// `known` and the sizes at which the region has this window, if the program allows that.
std::optional<Bindings> sizes_for_window(const Program& program, const Value& region,
                                         const Extents& window, const Bindings& known) {
  try {
    const Program shows{
        .setups = {{"window", ir::setup("window", {region.element(), window_of(region)})}}};
    Bindings sizes = learn_sizes(shows, {{"window", window}}, known);
    check_given_sizes(program, sizes);
    return sizes;
  } catch (const Error&) {
    return std::nullopt;
  }
}

// The values of the windows' sizes that are worth compiling in: each combination of tuned windows
// that leaves none open, the latest first.
std::vector<Bindings> known_windows(const Program& program, const std::vector<Tuning>& tunings,
                                    bool strict) {
  std::vector<Bindings> combinations{{}};
  for (const Value& region : find_regions(program)) {
    const std::set<std::string> symbols = window_symbols(region);
    const std::vector<const Tuning*> own = tunings_of_kind(region, tunings, strict);
    std::vector<Bindings> longer;
    const auto add = [&](const Bindings& sizes) {
      const auto bound = [&](const std::string& name) { return sizes.contains(name); };
      if (!std::all_of(symbols.begin(), symbols.end(), bound)) return false;
      if (longer.size() < most_windows && std::count(longer.begin(), longer.end(), sizes) == 0) {
        longer.push_back(sizes);
      }
      return true;
    };
    for (const Bindings& known : combinations) {
      if (add(known)) continue;
      for (auto tuning = own.rbegin(); tuning != own.rend(); ++tuning) {
        if (const auto sizes = sizes_for_window(program, region, (*tuning)->key.window, known))
          add(*sizes);
      }
    }
    combinations = std::move(longer);
  }
  return combinations;
}

// The element counts at which to choose, ascending: those that were tuned, and a typical one if
// they do not speak for large data.
std::set<double> counts_to_serve(const Value& region, const std::vector<Tuning>& tunings,
                                 bool strict) {
  std::set<double> counts;
  for (const Tuning* tuning : tunings_of_kind(region, tunings, strict)) {
    if (tuning->key.window != evaluate(window_of(region), {})) continue;
    counts.insert(static_cast<double>(element_count(tuning->key.data)));
  }
  if (counts.empty() || *counts.rbegin() * similar_size < typical_count)
    counts.insert(typical_count);
  return counts;
}

// The choices to try in turn for about `count` elements: each region's first preference, then its
// second, and so on, until none has a guard.
std::vector<Choices> choices_in_turn(const Program& program, double count,
                                     const std::vector<Tuning>& tunings,
                                     const CodegenOptions& options) {
  const auto nearer = [&](double a, double b) {
    return std::abs(std::log(a / count)) < std::abs(std::log(b / count));
  };
  std::map<Value, std::vector<Preference>> all;
  std::size_t longest = 0;
  for (const Value& region : find_regions(program)) {
    const std::set<double> own = counts_to_serve(region, tunings, options.strict);
    const Bindings sizes =
        sample_sizes(program, region, {}, *std::min_element(own.begin(), own.end(), nearer));
    all[region] = preferences(region, sizes, tunings, options);
    longest = std::max(longest, all[region].size());
  }
  std::vector<Choices> turns(longest);
  for (std::size_t turn = 0; turn < longest; ++turn) {
    for (const auto& [region, own] : all)
      turns[turn][region] = own[std::min(turn, own.size() - 1)].recipe;
  }
  return turns;
}

// The first region's element count stands for the data's size.
void add_window(std::vector<Scenario>& scenarios, const Program& program, const Size& condition,
                const std::vector<Tuning>& tunings, const CodegenOptions& options) {
  const std::vector<Value> regions = find_regions(program);
  if (regions.empty()) return;
  const Value& first = regions.front();
  struct Tier {
    double count;
    std::vector<Choices> turns;
  };
  std::vector<Tier> tiers;
  for (const double count : counts_to_serve(first, tunings, options.strict)) {
    tiers.push_back({count, choices_in_turn(program, count, tunings, options)});
  }
  for (std::size_t i = 0; i < tiers.size(); ++i) {
    Size fits = 1;
    if (i + 1 < tiers.size()) {
      if (tiers[i].turns == tiers[i + 1].turns) continue;
      const double middle = std::sqrt(tiers[i].count * tiers[i + 1].count);
      fits = at_most(product(first.shape()), static_cast<std::int64_t>(middle));
    }
    for (const Choices& choices : tiers[i].turns)
      scenarios.push_back({program, choices, both(condition, fits)});
  }
}

// The model's best use of the rule for a window of `extent` along each axis, or of less if no tile
// holds that, among those whose shared memory is within the target's.
std::optional<Recipe> tile_for(const Program& program, const Value& region, std::string_view rule,
                               std::int64_t& extent, const CodegenOptions& options) {
  for (; extent > 1; extent /= 2) {
    Bindings window;
    for (const std::string& name : window_symbols(region)) window[name] = extent;
    const Bindings sizes = sample_sizes(program, region, window, typical_count);
    const Extents result = evaluate(region.shape(), sizes);
    // A fixed extent of the data may be less than the window's.
    if (*std::min_element(result.begin(), result.end()) < 1) continue;
    for (const Variant& variant : list_variants(region, sizes, options)) {
      const Derivation& steps = variant.algorithm.derivation;
      if (!steps.empty() && steps.front().rule == rule) return Recipe{steps};
    }
  }
  return std::nullopt;
}

// `extents[n - 1]` is the window for which to choose a tile, if n of its sizes are open.
Scenario tiled(const Program& program, std::string_view rule, const Extents& extents, bool bounded,
               const CodegenOptions& options) {
  Scenario scenario{program};
  for (const Value& region : find_regions(program)) {
    if (!has_open_window(region)) continue;
    std::int64_t extent = extents[std::min(window_of(region).size(), extents.size()) - 1];
    const std::optional<Recipe> recipe = tile_for(program, region, rule, extent, options);
    if (!recipe) continue;
    scenario.choices[region] = *recipe;
    for (const std::string& name : window_symbols(region)) {
      if (bounded)
        scenario.condition = both(scenario.condition, at_most(Size::symbol(name), extent));
    }
  }
  return scenario;
}

// Whether `later` can run only where `earlier` is taken.
bool shadows(const Plan& plan, const Alternative& earlier, const Alternative& later) {
  return !earlier.guard && (earlier.condition == Size(1) || earlier.condition == later.condition) &&
         shared_bytes_needed(plan, earlier) <=
             std::max(portable_shared_bytes, shared_bytes_needed(plan, later));
}

}  // namespace

std::vector<Scenario> known_window_scenarios(const Program& program,
                                             const std::vector<Tuning>& tunings,
                                             const CodegenOptions& options) {
  std::vector<Scenario> scenarios;
  for (const Bindings& window : known_windows(program, tunings, options.strict)) {
    Size condition = 1;
    for (const auto& [name, value] : window)
      condition = both(condition, equal(Size::symbol(name), value));
    add_window(scenarios, specialise(program, window), condition, tunings, options);
  }
  return scenarios;
}

std::vector<Scenario> open_window_scenarios(const Program& program, const CodegenOptions& options) {
  constexpr std::int64_t few_taps = 32;
  Scenario small{program};
  Choices others;  // for the regions whose windows are compiled in
  for (const Value& region : find_regions(program)) {
    if (has_open_window(region)) {
      small.condition = both(small.condition, at_most(product(window_of(region)), few_taps));
    } else {
      const Bindings sizes = sample_sizes(program, region, {}, typical_count);
      others[region] = preferences(region, sizes, {}, options).back().recipe;
    }
  }
  if (small.condition == Size(1)) return {};

  CodegenOptions portable = options;
  portable.target.shared_bytes = portable_shared_bytes;
  std::vector<Scenario> scenarios{
      small, tiled(program, "overlap_save", {1023, 23, 7}, /*bounded=*/true, portable),
      tiled(program, "overlap_save", {8191, 63, 15}, /*bounded=*/false, options),
      tiled(program, "multi_pass", {65535, 255, 31}, /*bounded=*/false, options)};
  for (Scenario& scenario : scenarios) scenario.choices.insert(others.begin(), others.end());
  return scenarios;
}

Plan plan_for_any_size(const Program& program, std::vector<Scenario> scenarios,
                       const CodegenOptions& options) {
  scenarios.push_back({program});
  Plan plan = make_plan(program, scenarios, options);
  std::vector<Scenario> reachable;
  const std::vector<Alternative>& all = plan.alternatives;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const auto before = [&](const Alternative& earlier) { return shadows(plan, earlier, all[i]); };
    if (all[i].condition == Size(0) || std::any_of(all.begin(), all.begin() + i, before)) continue;
    reachable.push_back(scenarios[i]);
  }
  return reachable.size() == scenarios.size() ? plan : make_plan(program, reachable, options);
}

}  // namespace autogpu
