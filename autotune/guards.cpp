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
  for (int terms = 0; terms <= (complete || guards.empty() ? 0 : most_terms); ++terms) {
    Tensors setups = completed_setups(program, given, terms);
    std::set<Value> holding = guards_holding(guards, {given.sizes, setups});
    if (terms > 0 && holding == outcomes.front().holding) break;  // higher ranks pass no more
    if (std::none_of(outcomes.begin(), outcomes.end(),
                     [&](const GuardOutcome& seen) { return seen.holding == holding; })) {
      outcomes.push_back({std::move(setups), std::move(holding)});
    }
  }
  return outcomes;
}

}  // namespace autogpu
