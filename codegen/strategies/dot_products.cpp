// A matrix product as the reduction of its terms. It suits a product with a vector, and many tiny
// ones, where there is little to share between the results.
#include <numeric>
#include <utility>

#include "codegen/strategies/strategies.hpp"
#include "codegen/strided.hpp"
#include "compiler/ir/build.hpp"

namespace autogpu {
namespace {

// Where the inner axis goes among the last three of the terms: after the rows or the columns if it
// is the faster in memory. The columns decide, unless there is only one.
int place_of_inner_axis(const Value& matmul) {
  const int rows = matmul.rank() - 2;
  if (matmul.shape().back() == 1) {
    return strided_of(matmul.operand(0)).strides[rows] == 1 ? rows : rows + 1;
  }
  return strided_of(matmul.operand(1)).strides[rows] == 1 ? rows + 2 : rows + 1;
}

// A sum with the product's elements, in their order.
Value as_sum(const Value& matmul) {
  const int rows = matmul.rank() - 2;
  const int inner = place_of_inner_axis(matmul);
  std::vector<int> order(rows + 3);  // of [..., rows, inner, columns]
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[rows + 1], order[inner]);
  std::vector<Value> factors;
  for (const int side : {0, 1}) {
    Shape shape = matmul.operand(side).shape();
    shape.insert(side == 0 ? shape.end() : shape.begin() + rows, 1);
    factors.push_back(ir::transpose(ir::reshape(matmul.operand(side), shape), order));
  }
  return ir::make("sum", {ir::make("multiply", factors)}, {{"axes", Shape{inner}}});
}

class DotProducts final : public Group {
 public:
  DotProducts(const Value& root, const Target& target)
      : root_(root),
        sum_(as_sum(root)),
        reduction_(std::get<std::unique_ptr<Group>>(offer_reduction({sum_, target}))) {}

  [[nodiscard]] std::vector<Use> uses() const override {
    std::vector<Use> uses;
    for (const Value& factor : root_.operands()) {
      const bool is_shared = product(factor.shape()) != product(sum_.operand(0).shape());
      uses.push_back({factor, is_shared ? Access::repeated : Access::once});
    }
    return uses;
  }
  [[nodiscard]] bool takes_epilogue() const override { return true; }

  [[nodiscard]] Work work(const Bindings& sizes) const override {
    Work work = reduction_->work(sizes);
    work.bytes = stored_bytes(root_, sizes);
    for (const Value& factor : root_.operands()) work.bytes += stored_bytes(factor, sizes);
    return work;
  }

  void lower(Lowering& lowering) const override { reduction_->lower(lowering); }

 private:
  Value root_;
  Value sum_;
  std::unique_ptr<Group> reduction_;
};

}  // namespace

Offer offer_dot_products(const Request& request) {
  return std::make_unique<DotProducts>(request.root, request.target);
}

}  // namespace autogpu
