#include "codegen/pointwise.hpp"

#include <fmt/args.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "codegen/text/spelling.hpp"
#include "compiler/ir/operator.hpp"

namespace autogpu {
namespace {

// The type of an operator's last operand.
enum class Domain : std::uint8_t { any, boolean, integer, complex };

struct Spelling {
  std::string_view name;
  Domain domain;
  std::string_view form;  // {0}, {1} and {2} are the operands, and {T} the type of the result
  std::string_view header = {};
};

constexpr std::string_view arithmetic = "arithmetic.cuh";
constexpr std::string_view complex_functions = "complex_functions.cuh";

// The first row that fits is taken. An operator with none is C's function of the same name.
constexpr std::array spellings = std::to_array<Spelling>({
    {"cast", Domain::any, "convert<{T}>({0})"},
    {"add", Domain::integer, "wrapping_add({0}, {1})", arithmetic},
    {"add", Domain::any, "{0} + {1}"},
    {"subtract", Domain::integer, "wrapping_subtract({0}, {1})", arithmetic},
    {"subtract", Domain::any, "{0} - {1}"},
    {"negate", Domain::integer, "wrapping_subtract<{T}>(0, {0})", arithmetic},
    {"negate", Domain::any, "(-{0})"},
    {"multiply", Domain::any, "multiply({0}, {1})", arithmetic},
    {"divide", Domain::complex, "complex_divide({0}, {1})", complex_functions},
    {"divide", Domain::any, "{0} / {1}"},
    {"floor_divide", Domain::integer, "integer_floor_divide({0}, {1})", arithmetic},
    {"floor_divide", Domain::any, "real_floor_divide({0}, {1})", arithmetic},
    {"remainder", Domain::integer, "integer_remainder({0}, {1})", arithmetic},
    {"remainder", Domain::any, "real_remainder({0}, {1})", arithmetic},
    {"power", Domain::integer, "integer_power({0}, {1})", arithmetic},
    {"power", Domain::complex, "complex_power({0}, {1})", complex_functions},
    {"power", Domain::any, "pow({0}, {1})"},
    {"equal", Domain::any, "{0} == {1}"},
    {"not_equal", Domain::any, "{0} != {1}"},
    {"less", Domain::any, "{0} < {1}"},
    {"less_equal", Domain::any, "{0} <= {1}"},
    {"and", Domain::boolean, "{0} && {1}"},
    {"and", Domain::any, "{0} & {1}"},
    {"or", Domain::boolean, "{0} || {1}"},
    {"or", Domain::any, "{0} | {1}"},
    {"not", Domain::boolean, "(!{0})"},
    {"not", Domain::any, "(~{0})"},
    {"where", Domain::any, "{0} ? {1} : {2}"},
    {"fallback", Domain::any, "is_nan({0}) ? {1} : {0}"},
    {"minimum", Domain::any, "minimum({0}, {1})", arithmetic},
    {"maximum", Domain::any, "maximum({0}, {1})", arithmetic},
    {"abs", Domain::integer, "integer_abs({0})", arithmetic},
    {"abs", Domain::complex, "hypot({0}.re, {0}.im)"},
    {"abs", Domain::any, "fabs({0})"},
    {"sign", Domain::integer, "integer_sign({0})", arithmetic},
    {"sign", Domain::any, "real_sign({0})", arithmetic},
    {"real", Domain::any, "({0}.re)"},
    {"imag", Domain::any, "({0}.im)"},
    {"angle", Domain::any, "atan2({0}.im, {0}.re)"},
    {"conj", Domain::complex, "conjugate({0})"},
    {"conj", Domain::any, "{0}"},
    {"complex", Domain::any, "{T}{{{0}, {1}}}"},
    {"sqrt", Domain::complex, "complex_sqrt({0})", complex_functions},
    {"exp", Domain::complex, "complex_exp({0})", complex_functions},
    {"log", Domain::complex, "complex_log({0})", complex_functions},
    {"sin", Domain::complex, "complex_sin({0})", complex_functions},
    {"cos", Domain::complex, "complex_cos({0})", complex_functions},
    {"round", Domain::any, "rint({0})"},
    {"isnan", Domain::any, "is_nan({0})"},
    {"isinf", Domain::complex, "isinf({0}.re) || isinf({0}.im)"},
    {"isfinite", Domain::any, "is_finite({0})"},
});

Domain domain_of(ElementType type) {
  if (type == ElementType::boolean) {
    return Domain::boolean;
  }
  if (is_integer(type)) {
    return Domain::integer;
  }
  return is_complex(type) ? Domain::complex : Domain::any;
}

}  // namespace

std::string spell_pointwise(const Value& value, const std::vector<std::string>& operands,
                            KernelBuilder& kernel) {
  const Domain domain = domain_of(value.operands().back().element());
  for (const Spelling& spelling : spellings) {
    if (value.is(spelling.name) && (spelling.domain == Domain::any || spelling.domain == domain)) {
      if (!spelling.header.empty()) {
        kernel.include(std::string(spelling.header));
      }
      fmt::dynamic_format_arg_store<fmt::format_context> arguments;
      for (const std::string& operand : operands) {
        arguments.push_back(operand);
      }
      arguments.push_back(fmt::arg("T", device_type(value.element())));
      return fmt::vformat(spelling.form, arguments);
    }
  }
  return fmt::format("{}({})", value.op().name(), fmt::join(operands, ", "));
}

}  // namespace autogpu
