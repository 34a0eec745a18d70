#include "codegen/strategies/window.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "codegen/text/spelling.hpp"
#include "compiler/ir/operator.hpp"
#include "compiler/operators/rates.hpp"

namespace autogpu {
namespace {

// Any other product is a polyphase one whose rates are 1.
std::vector<RateAxis> axes_of(const Value& product, const Value& taps) {
  if (is_polyphase(product)) {
    return rate_axes(product);
  }
  std::vector<RateAxis> rates;
  for (const int axis : product.integers("axes")) {
    rates.push_back({.axis = axis, .taps = taps.shape()[axis]});
  }
  return rates;
}

}  // namespace

Window::Window(const Value& product, const Value& taps, const Shape& output, KernelBuilder& kernel,
               ElementWriter& outer)
    : kernel_(kernel), shape_(product.shape()), output_(output) {
  for (const RateAxis& rate : axes_of(product, taps)) {
    const std::string name = fmt::format("j{}", rate.axis);
    const Size first_tap = rate.first_tap(output[rate.axis]);
    const Size terms = ceil_div(rate.taps - first_tap, rate.up);
    const Size term = terms == 1 ? 0 : index_variable(name);
    slides_.push_back(
        {rate.axis, rate.first_sample(output[rate.axis]) + term, first_tap + term * rate.up});
    if (terms != 1) {
      loops_.push_back({{"variable", name}, {"count", kernel.text(terms)}});
    }
  }
  for (const Size& coordinate : output) {
    outer.text(coordinate);  // declares it
  }
}

Fields Window::loops(const std::vector<Value>& samples, const std::vector<Value>& taps) const {
  ElementWriter body(kernel_, "w");
  std::vector<std::string> elements;
  const auto read = [&](const std::vector<Value>& arrays, bool slide) {
    for (const Value& array : arrays) {
      Shape index = broadcast_index(output_, shape_, array.shape());
      for (const auto& [axis, sample, tap] : slides_) {
        index[axis] = slide ? sample : tap;
      }
      elements.push_back(body.element(array, index));
    }
  };
  read(samples, true);
  read(taps, false);
  return {{"loops", loops_},
          {"statements", body.statements()},
          {"elements", fmt::to_string(fmt::join(elements, ", "))}};
}

double window_taps(const Value& product, const Value& taps, const Bindings& sizes) {
  double count = 1;
  for (const RateAxis& rate : axes_of(product, taps)) {
    count *= static_cast<double>(rate.most_terms().evaluate(sizes));
  }
  return count;
}

std::vector<Use> uses_of_pearson(const Value& lcc) {
  std::vector<Use> uses;
  for (int i = lcc.is("lcc") ? 0 : 1; i < lcc.operands().size(); ++i) {
    uses.push_back({lcc.operand(i), Access::repeated});
  }
  return uses;
}

void describe_pearson(const Value& lcc, const Shape& output, KernelBuilder& kernel,
                      ElementWriter& outer, Fields& fields) {
  // The samples, the template, and then perhaps its weights and the selection of samples.
  const std::vector<Use> operands = uses_of_pearson(lcc);
  std::vector<Value> samples;
  std::vector<Value> taps;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    (i == 0 || i == 3 ? samples : taps).push_back(operands[i].value);
  }
  kernel.include("pearson.cuh");
  const Window window(lcc, taps.front(), output, kernel, outer);
  fields.push_back({"coefficients", std::vector<Fields>{window.loops(samples, taps)}});
  fields.push_back({"Result", device_type(lcc.element())});
}

}  // namespace autogpu
