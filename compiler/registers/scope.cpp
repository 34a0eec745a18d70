#include "compiler/registers/scope.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "compiler/ir/build.hpp"
#include "compiler/operators/matmul.hpp"

namespace autogpu::registers {
namespace {

Value slice_of_round(const Value& array, const Shape& shape, int depth) {
  return ir::reshape(ir::slice_along(array, 0, round_variable(depth), 1), shape);
}

bool fits_registers(const Value& value) {
  const OperatorKind kind = value.op().kind();
  return kind == OperatorKind::pointwise || kind == OperatorKind::view ||
         kind == OperatorKind::reduction || is_matmul(value) || value.is("solve");
}

// What is known of the values of the loops that are running.
class Surroundings {
 public:
  // Nothing if the value depends on a state, or on more than pointwise work and views.
  [[nodiscard]] std::optional<Value> source_of(const Value& value) const {
    const auto found = inside_.find(value);
    return found == inside_.end() ? value : found->second.source;
  }

  [[nodiscard]] bool is_load(const Value& value) const {
    const auto found = inside_.find(value);
    return found == inside_.end() || found->second.is_load;
  }

  // Fails if an array of `over` has no source.
  bool enter(const Loop& loop, int depth) {
    const std::vector<Value>& parameters = loop.function.parameters;
    for (int i = 0; i < loop.states(); ++i) inside_.emplace(parameters[i], Known{});
    for (int i = 0; i < loop.over.size(); ++i) {
      const Value& slice = parameters[loop.states() + i];
      const std::optional<Value> array = source_of(loop.over[i]);
      if (!array) return false;
      inside_.emplace(slice, Known{slice_of_round(*array, slice.shape(), depth), true});
    }
    for (const Value& value : loop.function.body) inside_.emplace(value, learn(value));
    return true;
  }

 private:
  struct Known {
    std::optional<Value> source;
    bool is_load = false;  // a slice, or a view of what is loaded
  };

  [[nodiscard]] Known learn(const Value& value) const {
    bool is_loaded = value.op().kind() == OperatorKind::view;
    if (!is_loaded && value.op().kind() != OperatorKind::pointwise) return {};
    std::vector<Value> sources;
    for (const Value& operand : value.operands()) {
      const std::optional<Value> source = source_of(operand);
      if (!source) return {};
      sources.push_back(*source);
      is_loaded &= is_load(operand);
    }
    return {value.with_operands(std::move(sources)), is_loaded};
  }

  std::map<Value, Known> inside_;
};

// Its methods say whether they succeeded.
class ScopeBuilder {
 public:
  ScopeBuilder(Scope& scope, Surroundings surroundings)
      : scope_(scope), surroundings_(std::move(surroundings)) {}

  bool build_kernel(const Value& root) {
    if (!compute(root)) return false;
    const Value last = scope_.values.front();
    scope_.values.clear();
    for (const Value& value : needed_) load(value);
    scope_.values.push_back(last);
    return true;
  }

 private:
  // From the results down, so that only what they need is held.
  bool build_round(const Loop& loop) {
    if (!surroundings_.enter(loop, scope_.depth)) return false;
    const Function& function = loop.function;
    std::vector<Value> own(function.parameters.begin() + loop.states(), function.parameters.end());
    own.insert(own.end(), function.body.begin(), function.body.end());
    needed_.insert(function.results.begin(), function.results.end());
    for (auto value = own.rbegin(); value != own.rend(); ++value) {
      if (needed_.erase(*value) == 0) continue;
      if (surroundings_.is_load(*value)) {
        load(*value);
      } else if (!compute(*value)) {
        return false;
      }
    }
    std::ranges::reverse(scope_.values);
    for (const Value& parameter : function.parameters) needed_.erase(parameter);
    scope_.wants.assign(needed_.begin(), needed_.end());
    return true;
  }

  void load(const Value& value) {
    scope_.values.push_back(value);
    scope_.sources.emplace(value, surroundings_.source_of(value).value());
  }

  bool compute(const Value& value) {
    if (value.is("iterate")) return compute_loop(value);
    if (!fits_registers(value)) return false;
    scope_.values.push_back(value);
    needed_.insert(value.operands().begin(), value.operands().end());
    return true;
  }

  bool compute_loop(const Value& result) {
    const Loop loop(sibling(result, 0));
    const bool is_inner_history = scope_.depth > 0 && result.integer("result") >= loop.states();
    if (is_inner_history) return false;
    // The loop must come before the first of its results.
    const bool is_known = std::erase(scope_.values, loop.node) > 0;
    scope_.values.push_back(loop.node);
    if (is_known) return true;
    Scope& round = scope_.inner.emplace_back(Scope{.loop = loop, .depth = scope_.depth + 1});
    if (!ScopeBuilder(round, surroundings_).build_round(loop)) return false;
    needed_.insert(loop.starts.begin(), loop.starts.end());
    needed_.insert(round.wants.begin(), round.wants.end());
    return true;
  }

  Scope& scope_;
  Surroundings surroundings_;
  std::set<Value> needed_;
};

}  // namespace

const Scope& Scope::round_of(const Value& result) const {
  return *std::ranges::find_if(inner, [&](const Scope& round) {
    return round.loop.has_value() && round.loop->node == result;
  });
}

std::vector<const Scope*> Scope::nest() const {
  std::vector<const Scope*> all{this};
  for (std::size_t next = 0; next < all.size(); ++next) {
    for (const Scope& round : all[next]->inner) all.push_back(&round);
  }
  return all;
}

Size round_variable(int depth) { return Size::symbol(fmt::format("#round{}", depth), 0); }

std::optional<Scope> kernel_scope(const Value& root) {
  Scope scope;
  if (!ScopeBuilder(scope, {}).build_kernel(root)) return std::nullopt;
  return scope;
}

}  // namespace autogpu::registers
