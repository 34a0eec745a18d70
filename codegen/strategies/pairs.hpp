// What the strategies for the operators on pairs share.
#pragma once

#include "codegen/kernel_builder.hpp"
#include "codegen/strategy.hpp"

namespace autogpu {

// Measures the pairs of such an operator from the definition.
class PairMeasure {
 public:
  explicit PairMeasure(Value pairs);

  [[nodiscard]] std::vector<Use> uses() const;
  [[nodiscard]] int lanes() const;  // that share a pair
  // Of measuring that many pairs, each of whose rows comes from memory at least once.
  [[nodiscard]] Work work(double pairs, const Bindings& sizes) const;

  // For pair_measure.inja. In a search, `pair` is a point for the query `line`, and otherwise a
  // position in the result.
  [[nodiscard]] Fields fields(KernelBuilder& kernel) const;

 private:
  Value pairs_;
};

}  // namespace autogpu
