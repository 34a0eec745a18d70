// A problem for FLCC with its data, and what the language's reference makes of the same.
#pragma once

#include <cmath>
#include <flcc.hpp>
#include <string>

#include "api/plan.hpp"
#include "autotune/judge/patterns.hpp"
#include "tests/autotune/support.hpp"

namespace autogpu::testing {

struct Sample {
  // `declarations` are of x, k and any masks, at fixed sizes. `formula` is the result.
  Sample(const std::string& declarations, const std::string& formula) {
    const Program program = parse_program(declarations + "\noutput y = " + formula);
    for (const auto& [name, value] : program.inputs) {
      arrays[name] = make_data(DataPattern::noise, value.element(), evaluate(value.shape(), {}),
                               arrays.size() + 1);
    }
    expected = api::Plan({program}, {.device = "reference"}).run(arrays).at(0);
  }

  template <class Element = void>
  [[nodiscard]] const Element* data(const std::string& name) const {
    return reinterpret_cast<const Element*>(arrays.at(name).bytes().data());
  }

  [[nodiscard]] Tensor blank() const { return {expected.type(), expected.shape()}; }

  // The worst error, over the largest result.
  [[nodiscard]] double error_of(const Tensor& results) const {
    double worst = 0;
    double largest = 0;
    for (std::int64_t i = 0; i < expected.count(); ++i) {
      const double error = std::abs(results.get(i) - expected.get(i));
      if (std::isnan(error)) return INFINITY;
      worst = std::max(worst, error);
      largest = std::max(largest, std::abs(expected.get(i)));
    }
    return worst / largest;
  }

  [[nodiscard]] double error_on_host(flcc::Plan& plan) const {
    Tensor results = blank();
    plan.execute(data("x"), results.bytes().data());
    return error_of(results);
  }

  Tensors arrays;
  Tensor expected;
};

}  // namespace autogpu::testing
