// The operator that strict bounds need. Written as a tree of slices, it would cost the sampling
// evaluator one visit for each tap.

#include <algorithm>
#include <vector>

#include "autotune/judge/bound_terms.hpp"
#include "compiler/ir/evaluation.hpp"
#include "compiler/ir/operator.hpp"

namespace autogpu::bounds {
namespace {

// The operands are an f64 array and one whose shape is the window.
class WindowMaximum final : public Operator {
 public:
  [[nodiscard]] std::string_view name() const override { return "window_maximum"; }
  [[nodiscard]] OperatorKind kind() const override { return OperatorKind::sliding; }

  [[nodiscard]] ArrayType infer(const std::vector<Value>& operands,
                                const Attributes& /*attributes*/) const override {
    Shape shape = operands[0].shape();
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      shape[axis] = shape[axis] - operands[1].shape()[axis] + 1;
    }
    return {ElementType::f64, shape};
  }

  [[nodiscard]] Tensor compute(const Evaluation& evaluation) const override {
    const Tensor& x = evaluation.operands[0];
    std::vector<double> numbers(x.count());
    x.load<double>(0, 1, numbers);
    std::int64_t stride = x.count();
    for (std::size_t axis = 0; axis < x.shape().size(); ++axis) {
      stride /= x.shape()[axis];
      slide(numbers, stride, x.shape()[axis], evaluation.shape[axis]);
    }
    Tensor result(ElementType::f64, evaluation.shape);
    result.store<double>(0, numbers);
    return result;
  }

 private:
  // Shortens one axis from `extent` to `outputs`, doubling the length that each element covers.
  static void slide(std::vector<double>& numbers, std::int64_t stride, std::int64_t extent,
                    std::int64_t outputs) {
    const std::int64_t blocks = std::ssize(numbers) / (extent * stride);
    for (std::int64_t covered = 1; extent > outputs;) {
      const std::int64_t step = std::min(covered, extent - outputs);
      double* next = numbers.data();
      for (std::int64_t block = 0; block < blocks; ++block) {
        const double* from = numbers.data() + block * extent * stride;
        for (std::int64_t i = 0; i < (extent - step) * stride; ++i) {
          *next++ = std::max(from[i], from[i + step * stride]);
        }
      }
      covered += step;
      extent -= step;
    }
    numbers.resize(blocks * outputs * stride);
  }
};

}  // namespace

Value window_maximum(const Value& x, const Value& product) {
  static const WindowMaximum maximum;
  Shape window(x.rank(), 1);
  for (const int axis : product.integers("axes")) window[axis] = product.operand(1).shape()[axis];
  return Value::make(maximum, {x, ir::make("broadcast", {number(0)}, {{"shape", window}})},
                     {{"axes", product.sizes("axes")}});
}

}  // namespace autogpu::bounds
