#include "autotune/guards.hpp"

#include <algorithm>

#include "autotune/judge/patterns.hpp"

namespace autogpu {
namespace {

// `terms` is 0 for full rank.
Tensors completed_setups(const Program& program, const Arguments& given, int terms) {
  Tensors setups;
  std::uint64_t seed = 1000;
  for (const auto& [name, value] : program.setups) {
    const Extents shape = evaluate(value.shape(), given.sizes);
    ++seed;
    setups[name] = given.arrays.contains(name) ? given.arrays.at(name)
                   : terms == 0
                       ? make_data(plain_pattern(program, value), value.element(), shape, seed)
                       : make_low_rank(terms, value.element(), shape, seed);
  }
  return setups;
}

// The setups that are not given become ones.
Tensors with_equal_taps(Tensors setups, const Arguments& given) {
  for (auto& [name, taps] : setups) {
    if (given.arrays.contains(name)) continue;
    taps = Tensor(taps.type(), taps.shape());
    for (std::int64_t i = 0; i < taps.count(); ++i) taps.set(i, 1);
  }
  return setups;
}

}  // namespace

std::vector<Value> guards_of(const std::vector<Variant>& variants) {
  std::vector<Value> guards;
  for (const Variant& variant : variants) {
    const std::optional<Value>& guard = variant.algorithm.guard;
    if (guard && std::find(guards.begin(), guards.end(), *guard) == guards.end()) {
      guards.push_back(*guard);
    }
  }
  return guards;
}

std::set<Value> guards_holding(const std::vector<Value>& guards, const Arguments& arguments) {
  const std::vector<Tensor> truths = evaluate(guards, arguments, Precision::declared);
  std::set<Value> holding;
  for (std::size_t i = 0; i < guards.size(); ++i) {
    if (truths[i].get_integer(0) != 0) holding.insert(guards[i]);
  }
  return holding;
}

std::vector<Variant> allowed(std::vector<Variant> variants, const std::set<Value>& holding) {
  std::erase_if(variants, [&](const Variant& variant) {
    return variant.algorithm.guard && !holding.contains(*variant.algorithm.guard);
  });
  return variants;
}

std::vector<GuardOutcome> guard_outcomes(const Program& program, const Arguments& given,
                                         const std::vector<Value>& guards) {
  constexpr int most_terms = 8;
  const bool complete =
      std::all_of(program.setups.begin(), program.setups.end(),
                  [&](const NamedValue& setup) { return given.arrays.contains(setup.name); });
  std::vector<GuardOutcome> outcomes;
  const auto add = [&](Tensors setups) {
    std::set<Value> holding = guards_holding(guards, {given.sizes, setups});
    if (std::ranges::count(outcomes, holding, &GuardOutcome::holding) == 0) {
      outcomes.push_back({std::move(setups), holding});
    }
    return holding;
  };
  const std::set<Value> at_full_rank = add(completed_setups(program, given, 0));
  if (complete || guards.empty()) return outcomes;
  for (int terms = 1; terms <= most_terms; ++terms) {
    if (add(completed_setups(program, given, terms)) == at_full_rank) break;  // none passes more
  }
  add(with_equal_taps(outcomes.front().setups, given));
  return outcomes;
}

}  // namespace autogpu
