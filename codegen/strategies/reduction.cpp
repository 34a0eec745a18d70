// A team of threads for each result of a reduction: a block, or else a single thread.
#include <fmt/format.h>

#include "codegen/elements.hpp"
#include "codegen/strategies/strategies.hpp"
#include "codegen/text/spelling.hpp"
#include "compiler/ir/operator.hpp"

namespace autogpu {
namespace {

constexpr int threads = 256;

std::string state_of(const Value& reduction) {
  static const std::map<std::string_view, std::string_view> states{
      {"sum", "Sum"},      {"prod", "Product"}, {"min", "Least"},
      {"argmin", "Least"}, {"max", "Largest"},  {"argmax", "Largest"}};
  return fmt::format("{}<{}>", states.at(reduction.op().name()),
                     device_type(reduction.operand(0).element()));
}

class Reduction final : public Group {
 public:
  explicit Reduction(const Value& root) : root_(root), reduced_(root.rank(), 1) {
    bool reduces_rows = false;
    for (int axis = 0; axis < root.rank(); ++axis) {
      const Size& extent = root.operand(0).shape()[axis];
      reduced_[axis] = extent == root.shape()[axis] ? 1 : extent;
      reduces_rows = extent == 1 ? reduces_rows : reduced_[axis] != 1;
    }
    // Neighbouring threads should read neighbouring elements, if there are enough of them.
    const bool few = product(reduced_).constant().value_or(threads) <= 32;
    team_ = reduces_rows && !few ? threads : 1;
  }

  [[nodiscard]] std::vector<Use> uses() const override {
    return {{root_.operand(0), Access::once}};
  }

  [[nodiscard]] Work work(const Bindings& sizes) const override {
    const auto count = static_cast<double>(product(root_.operand(0).shape()).evaluate(sizes));
    return {stored_bytes(root_.operand(0), sizes), 60 * count,
            static_cast<double>(blocks().evaluate(sizes)), 4};
  }

  void lower(Lowering& lowering) const override {
    KernelBuilder kernel(lowering);
    kernel.include("reductions.cuh");
    ElementWriter writer(kernel, "");
    Shape index = writer.unflatten(index_variable("at"), root_.shape());
    const Shape within = writer.unflatten(index_variable("term"), reduced_);
    for (int axis = 0; axis < root_.rank(); ++axis) {
      index[axis] = index[axis] + within[axis];
    }
    const std::string element = writer.element(root_.operand(0), index);
    kernel.writes(lowering.result(), "result");
    kernel.launch("reduction",
                  {{"State", state_of(root_)},
                   {"Result", device_type(root_.element())},
                   {"member", root_.op().name().starts_with("arg") ? "index" : "value"},
                   {"team", team_},
                   {"count", kernel.wide("count", product(root_.shape()))},
                   {"terms", kernel.wide("terms", product(reduced_))},
                   {"statements", writer.statements()},
                   {"element", element}},
                  {blocks(), threads});
  }

 private:
  [[nodiscard]] Size blocks() const { return ceil_div(product(root_.shape()), threads / team_); }

  Value root_;
  Shape reduced_;  // 1 along the axes that are kept
  int team_ = 1;
};

}  // namespace

Offer offer_reduction(const Request& request) { return std::make_unique<Reduction>(request.root); }

}  // namespace autogpu
