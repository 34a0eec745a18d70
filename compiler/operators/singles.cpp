#include "compiler/operators/singles.hpp"

#include <algorithm>
#include <functional>

#include "compiler/ir/walk.hpp"

namespace autogpu::operators {
namespace {

const float* elements_of(const Tensor& tensor) {
  return reinterpret_cast<const float*>(tensor.bytes().data());
}

template <typename Operation>
Tensor combine(const Evaluation& evaluation, Operation operation) {
  const Tensor& x = evaluation.operands[0];
  const Tensor& y = evaluation.operands[1];
  const Extents& shape = evaluation.shape;
  Tensor result(ElementType::f32, shape);
  auto* const results = reinterpret_cast<float*>(result.bytes().data());
  const Walk walk(shape,
                  {broadcast_strides(x.shape(), shape), broadcast_strides(y.shape(), shape)});
  walk.in_parallel(1, [&](const Run& run) {
    const float* const a = elements_of(x) + run.offset[0];
    const float* const b = elements_of(y) + run.offset[1];
    for (std::int64_t i = 0; i < run.length; ++i) {
      results[run.start + i] = operation(a[i * run.step[0]], b[i * run.step[1]]);
    }
  });
  return result;
}

}  // namespace

std::optional<Tensor> compute_in_singles(const Evaluation& evaluation) {
  const auto is_single = [](const Tensor& operand) { return operand.type() == ElementType::f32; };
  if (evaluation.held != ElementType::f32 || !std::ranges::all_of(evaluation.operands, is_single)) {
    return std::nullopt;
  }
  const Value& value = evaluation.value;
  if (value.is("add")) return combine(evaluation, std::plus{});
  if (value.is("subtract")) return combine(evaluation, std::minus{});
  if (value.is("multiply")) return combine(evaluation, std::multiplies{});
  if (value.is("divide")) return combine(evaluation, std::divides{});
  return std::nullopt;
}

}  // namespace autogpu::operators
