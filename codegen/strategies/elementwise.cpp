// One thread for each element of a pointwise value or a view, with all that is fused into it.
#include "codegen/elements.hpp"
#include "codegen/strategies/strategies.hpp"
#include "compiler/ir/traverse.hpp"

namespace autogpu {
namespace {

constexpr int threads = 256;
constexpr int elements_a_thread = 4;  // enough loads in flight to fill the memory bus

class Elementwise final : public Group {
 public:
  explicit Elementwise(Value root) : root_(std::move(root)) {}

  // The schedule itself fuses the root's operands.
  [[nodiscard]] std::vector<Use> uses() const override { return {}; }

  [[nodiscard]] Work work(const Bindings& sizes) const override {
    const auto count = static_cast<double>(product(root_.shape()).evaluate(sizes));
    return {2 * stored_bytes(root_, sizes), 40 * count, 1 + count / threads / elements_a_thread, 8};
  }

  void lower(Lowering& lowering) const override {
    KernelBuilder kernel(lowering);
    ElementWriter writer(kernel, "");
    const Size count = product(root_.shape());
    const std::string element =
        writer.element(root_, writer.unflatten(index_variable("at"), root_.shape()));
    kernel.writes(lowering.result(), "result");
    kernel.launch("elementwise",
                  {{"formula", formula(root_)},
                   {"elements_a_thread", elements_a_thread},
                   {"count", kernel.wide("count", count)},
                   {"statements", writer.statements()},
                   {"element", element}},
                  {ceil_div(count, std::int64_t{threads} * elements_a_thread), threads});
  }

 private:
  Value root_;
};

}  // namespace

Offer offer_elementwise(const Request& request) {
  return std::make_unique<Elementwise>(request.root);
}

}  // namespace autogpu
