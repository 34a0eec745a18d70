// The C interface of a program's generated code, and the checks on what comes in through it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "codegen/text/render.hpp"
#include "compiler/ir/program.hpp"

namespace autogpu {

// Starts the name of a symbol that is a local variable rather than a size of the program.
inline constexpr char local_mark = '#';

// An input, output or setup as a C parameter.
struct Parameter {
  std::string name;
  std::string type;
  bool by_value = false;
  NamedValue declared;
};

class Interface {
 public:
  Interface(const Program& program, Bindings fixed);

  // The variables of the templates host/*.inja, but for the alternatives and their constants.
  [[nodiscard]] Fields fields() const;

  // In host code, where the sizes are members of `plan`.
  [[nodiscard]] std::string expression(const Size& size) const;
  // The size with the fixed sizes' values in it.
  [[nodiscard]] Size simplified(const Size& size) const { return size.substitute(fixed_); }

  [[nodiscard]] const Parameter& setup(int position) const { return setups_.at(position); }
  [[nodiscard]] const Parameter& input(int position) const { return inputs_.at(position); }
  [[nodiscard]] const Parameter& output(int position) const { return outputs_.at(position); }

 private:
  [[nodiscard]] std::vector<Fields> size_fields() const;
  [[nodiscard]] std::vector<Fields> requirement_fields() const;
  [[nodiscard]] std::vector<Fields> array_fields() const;
  [[nodiscard]] std::vector<std::string> expressions(const Shape& shape) const;
  [[nodiscard]] std::vector<Fields> parameter_fields(
      const std::vector<Parameter>& parameters) const;

  const Program& program_;
  Bindings fixed_;
  std::string prefix_;
  std::map<std::string, std::string> members_;  // the name of each size within `plan`
  std::vector<Parameter> setups_;
  std::vector<Parameter> inputs_;
  std::vector<Parameter> outputs_;
};

}  // namespace autogpu
