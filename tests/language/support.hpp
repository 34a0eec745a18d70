// What the tests of the language share.
#pragma once

#include <doctest/doctest.h>

#include <map>
#include <string>
#include <vector>

#include "compiler/evaluate/evaluate.hpp"
#include "compiler/front/load.hpp"

namespace autogpu {

// The reference outputs, at the sizes that the arrays show.
inline std::vector<Tensor> run(const Program& program, const Tensors& arrays) {
  std::map<std::string, Extents> shapes;
  for (const auto& [name, array] : arrays) shapes[name] = array.shape();
  const Bindings sizes = learn_sizes(program, shapes);
  check_sizes(program, sizes);
  return evaluate(program.output_values(), {sizes, arrays});
}

// The report of the Error that the action throws, or "no error".
template <typename Action>
std::string report_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.report();
  }
  return "no error";
}

inline void check_contains(const std::string& text, const std::string& part) {
  INFO(text, "\nshould contain\n", part);
  CHECK(text.find(part) != std::string::npos);
}

}  // namespace autogpu
