// A block of threads for each linear system, which it eliminates in global memory.
#include "codegen/elements.hpp"
#include "codegen/epilogue.hpp"
#include "codegen/strategies/factors.hpp"
#include "codegen/strategies/strategies.hpp"
#include "codegen/text/spelling.hpp"
#include "compiler/ir/operator.hpp"

namespace autogpu {
namespace {

class BlockSolve final : public Group {
 public:
  explicit BlockSolve(const Value& root)
      : root_(root),
        batch_(root.shape().begin(), root.shape().end() - 2),
        unknowns_(root.shape()[batch_.size()]),
        sides_(root.shape().back()),
        threads_(at_most(unknowns_, 64) == 1 ? 128 : 512) {}

  [[nodiscard]] std::vector<Use> uses() const override {
    return {{root_.operand(0), Access::once}, {root_.operand(1), Access::once}};
  }
  [[nodiscard]] bool takes_epilogue() const override { return true; }

  [[nodiscard]] Work work(const Bindings& sizes) const override {
    const auto systems = static_cast<double>(product(batch_).evaluate(sizes));
    const auto n = static_cast<double>(unknowns_.evaluate(sizes));
    const double entries = n * (n + static_cast<double>(sides_.evaluate(sizes)));
    return {3 * systems * entries * bytes_of(root_.element()),
            systems * n * (3 * entries + 200 * threads_), systems, 2};
  }

  void lower(Lowering& lowering) const override {
    KernelBuilder kernel(lowering);
    kernel.include("block_solve.cuh");
    const Size count = product(batch_) * unknowns_ * (unknowns_ + sides_);
    kernel.unrestricted(lowering.scratch("rows", root_.element(), count), "rows", true);
    const Size at = (index_variable("system") * unknowns_ + index_variable("i")) * sides_;
    kernel.launch("block_solve",
                  {{"Number", device_type(root_.element())},
                   {"unknowns", kernel.wide("unknowns", unknowns_)},
                   {"sides", kernel.wide("sides", sides_)},
                   {"operands", std::vector{reader(kernel, "a", root_.operand(0)),
                                            reader(kernel, "b", root_.operand(1))}},
                   {"stores", store_statements(kernel, "x", at + index_variable("j"))}},
                  {product(batch_), threads_});
  }

 private:
  Fields reader(KernelBuilder& kernel, const std::string& name, const Value& operand) const {
    ElementWriter writer(kernel, "");
    Shape index = writer.unflatten(index_variable("system"), batch_);
    index.insert(index.end(), {index_variable("i"), index_variable("j")});
    const std::string element = writer.element(operand, index_in_factor(operand, batch_, index));
    return {{"name", name}, {"statements", writer.statements()}, {"element", element}};
  }

  Value root_;
  Shape batch_;
  Size unknowns_;
  Size sides_;
  int threads_;
};

}  // namespace

Offer offer_block_solve(const Request& request) {
  return std::make_unique<BlockSolve>(request.root);
}

}  // namespace autogpu
