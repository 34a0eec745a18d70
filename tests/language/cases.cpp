// Runs the programs in cases/. Each starts at a line "## TITLE", and its comments say, in order:
//
//   # param: NAME VALUE                overrides a param
//   # given: NAME [SHAPE] NUMBERS      sets an input or a setup; (1,2) is complex
//   # check: NAME TYPE[SHAPE] NUMBERS  an output, for what is given so far; one number serves all
//   # form: NAME FORMULA               the operators of an output
//   # refused: TEXT                    the given sizes fail a requirement that says this
//   # error: TEXT                      the program is refused, and its report says this
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "compiler/ir/operator.hpp"
#include "tests/language/support.hpp"

namespace autogpu {
namespace {

struct Directive {
  std::string kind;
  std::string text;

  [[nodiscard]] std::string name() const { return text.substr(0, text.find(' ')); }
  [[nodiscard]] std::string rest() const { return text.substr(text.find(' ') + 1); }
};

struct Case {
  std::string title;
  std::string source;
  std::vector<Directive> directives;
};

std::vector<Case> read_cases(const std::filesystem::path& path) {
  std::vector<Case> cases;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("## ")) {
      cases.push_back({line.substr(3)});
    } else if (line.starts_with("# ")) {
      const auto colon = line.find(": ");
      cases.back().directives.push_back({line.substr(2, colon - 2), line.substr(colon + 2)});
    } else if (!line.empty()) {
      cases.back().source += line + "\n";
    }
  }
  return cases;
}

// "[2,3] 1 2 3 4 5 6", after anything.
Tensor read_array(std::string text) {
  std::ranges::replace(text, ',', ' ');
  std::istringstream extents(text.substr(text.find('[') + 1));
  Tensor array(ElementType::c128, {std::istream_iterator<std::int64_t>(extents), {}});
  std::istringstream words(text.substr(text.find(']') + 1));
  std::vector<std::complex<double>> numbers;
  for (std::string real, imaginary; words >> real;) {
    const bool is_pair = real[0] == '(' && words >> imaginary;
    numbers.emplace_back(std::stod(real.substr(is_pair ? 1 : 0)),
                         is_pair ? std::stod(imaginary) : 0);
  }
  if (numbers.size() != 1) REQUIRE(numbers.size() == array.count());
  for (int i = 0; i < array.count(); ++i) array.set(i, numbers[i % numbers.size()]);
  return array;
}

std::ptrdiff_t position_of(const std::vector<NamedValue>& list, const std::string& name) {
  return std::ranges::find(list, name, &NamedValue::name) - list.begin();
}

ElementType declared_type(const Program& program, const std::string& name) {
  std::vector<NamedValue> arrays = program.inputs;
  arrays.insert(arrays.end(), program.setups.begin(), program.setups.end());
  return arrays.at(position_of(arrays, name)).value.element();
}

void check_output(const Program& program, const Tensors& arrays, const Directive& directive) {
  const auto position = position_of(program.outputs, directive.name());
  const ElementType type = program.outputs.at(position).value.element();
  const Tensor actual = run(program, arrays)[position];
  const std::string text = directive.rest();
  REQUIRE(fmt::format("{}[{}]", name_of(type), fmt::join(actual.shape(), ",")) ==
          text.substr(0, text.find(']') + 1));
  const Tensor expected = read_array(text);
  const double tolerance = real_type(type) == ElementType::f32 ? 2e-7 : 1e-15;
  for (int i = 0; i < actual.count(); ++i) {
    const auto got = actual.get(i);
    const auto wanted = expected.get(i);
    INFO(fmt::format("element {} is ({},{})", i, got.real(), got.imag()));
    CHECK((got == wanted || (std::isnan(got.real()) && std::isnan(wanted.real())) ||
           std::abs(got / wanted - 1.0) <= tolerance));
  }
}

std::string form_of(const Value& value) {
  if (value.is("input") || value.is("setup")) return value.word("name");
  std::vector<std::string> operands;
  for (const Value& operand : value.operands()) operands.push_back(form_of(operand));
  if (operands.empty()) return std::string(value.op().name());
  return fmt::format("{}({})", value.op().name(), fmt::join(operands, ", "));
}

void follow(const Case& test, const Directive& directive, ParamOverrides& params, Tensors& arrays) {
  const auto load = [&] { return parse_program(test.source, "p.dsp", params); };
  if (directive.kind == "param") {
    params[directive.name()] = directive.rest();
  } else if (directive.kind == "given") {
    arrays[directive.name()] =
        read_array(directive.rest()).converted(declared_type(load(), directive.name()));
  } else if (directive.kind == "check") {
    check_output(load(), arrays, directive);
  } else if (directive.kind == "form") {
    const Program program = load();
    CHECK(form_of(program.outputs.at(position_of(program.outputs, directive.name())).value) ==
          directive.rest());
  } else if (directive.kind == "refused") {
    const Program program = load();
    check_contains(report_of([&] { run(program, arrays); }), directive.text);
  } else {
    REQUIRE(directive.kind == "error");
    const std::string report = report_of(load);
    check_contains(report, directive.text);
    check_contains(report, "\n  hint: ");
  }
}

TEST_CASE("small programs do what their comments say") {
  for (const auto& file : std::filesystem::directory_iterator("tests/language/cases")) {
    for (const Case& test : read_cases(file.path())) {
      SUBCASE((file.path().filename().string() + ": " + test.title).c_str()) {
        REQUIRE(!test.directives.empty());
        ParamOverrides params;
        Tensors arrays;
        for (const Directive& directive : test.directives) {
          INFO(directive.kind, ": ", directive.text);
          CHECK(report_of([&] { follow(test, directive, params, arrays); }) == "no error");
        }
      }
    }
  }
}

}  // namespace
}  // namespace autogpu
