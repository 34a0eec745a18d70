#include "codegen/strategy.hpp"

#include <fmt/format.h>

#include <array>

#include "codegen/strategies/strategies.hpp"
#include "compiler/ir/operator.hpp"

namespace autogpu {
namespace {

struct Strategy {
  OperatorKind kind;
  std::string_view operator_name;  // empty for every operator of the kind
  Offer (*offer)(const Request&);
};

constexpr std::array strategies{
    Strategy{OperatorKind::leaf, "", offer_elementwise},
    Strategy{OperatorKind::pointwise, "", offer_elementwise},
    Strategy{OperatorKind::view, "", offer_elementwise},
    Strategy{OperatorKind::reduction, "", offer_reduction},
    Strategy{OperatorKind::sliding, "correlate", offer_window_loop},
    Strategy{OperatorKind::sliding, "shifted_sum", offer_direct},
    Strategy{OperatorKind::sliding, "mend", offer_fft_pass},
    Strategy{OperatorKind::transform, "spectrum", offer_radix2},
    Strategy{OperatorKind::transform, "", offer_fft_pass},
};

}  // namespace

int Request::knob(const std::string& name, int otherwise) const {
  const auto given = knobs.find(name);
  return given == knobs.end() ? otherwise : given->second;
}

Offer find_group(const Request& request) {
  const Operator& op = request.root.op();
  Offer offer = Declined{fmt::format("no strategy computes {}", op.name())};
  for (const Strategy& strategy : strategies) {
    const bool named = strategy.operator_name.empty() || strategy.operator_name == op.name();
    if (strategy.kind == op.kind() && named && std::holds_alternative<Declined>(offer)) {
      offer = strategy.offer(request);
    }
  }
  return offer;
}

double stored_bytes(const Value& value, const Bindings& sizes) {
  return static_cast<double>(product(value.shape()).evaluate(sizes)) * bytes_of(value.element());
}

}  // namespace autogpu
