#include "codegen/strategy.hpp"

#include <fmt/format.h>

#include <array>

#include "codegen/strategies/strategies.hpp"
#include "compiler/ir/operator.hpp"

namespace autogpu {
namespace {

Value uncast(const Value& value) { return value.is("cast") ? value.operand(0) : value; }

// A whole spectrum, or else one pass of a transform that rules have split.
Offer offer_spectrum(const Request& request) {
  Offer whole = offer_radix2(request);
  return std::holds_alternative<Declined>(whole) ? offer_fft(request) : std::move(whole);
}

struct Strategy {
  OperatorKind kind;
  std::string_view root;     // the operator's name, or empty for any of the kind
  std::string_view operand;  // likewise of its first operand, under any cast
  Offer (*offer)(const Request&);
};

// The first row that fits is asked.
constexpr std::array strategies = std::to_array<Strategy>({
    {OperatorKind::leaf, "", "", offer_elementwise},
    {OperatorKind::pointwise, "", "", offer_elementwise},
    {OperatorKind::view, "", "", offer_elementwise},
    {OperatorKind::reduction, "", "", offer_reduction},
    {OperatorKind::sliding, "correlate", "", offer_window_loop},
    {OperatorKind::sliding, "shifted_sum", "", offer_direct},
    {OperatorKind::sliding, "mend", "", offer_fft},
    {OperatorKind::sliding, "lcc", "", offer_lcc_loop},
    {OperatorKind::sliding, "mend_lcc", "shifted_lcc", offer_lcc_direct},
    {OperatorKind::sliding, "mend_lcc", "coefficients", offer_lcc_tiles},
    {OperatorKind::sliding, "mend_lcc", "fallback", offer_lcc_tiles},
    {OperatorKind::sliding, "mend_lcc", "weighted_coefficients", offer_lcc_weighted},
    {OperatorKind::sliding, "mend_lcc", "", offer_lcc_loop},
    {OperatorKind::transform, "spectrum", "", offer_spectrum},
    {OperatorKind::transform, "unspectrum", "", offer_fft},
});

}  // namespace

int Request::knob(const std::string& name, int otherwise) const {
  const auto given = knobs.find(name);
  return given == knobs.end() ? otherwise : given->second;
}

Offer find_group(const Request& request) {
  const Value& root = request.root;
  for (const Strategy& strategy : strategies) {
    if (strategy.kind == root.op().kind() && (strategy.root.empty() || root.is(strategy.root)) &&
        (strategy.operand.empty() || uncast(root.operand(0)).is(strategy.operand))) {
      return strategy.offer(request);
    }
  }
  return Declined{fmt::format("no strategy computes {} by itself", root.op().name())};
}

double stored_bytes(const Value& value, const Bindings& sizes) {
  return static_cast<double>(product(value.shape()).evaluate(sizes)) * bytes_of(value.element());
}

}  // namespace autogpu
