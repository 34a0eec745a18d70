// Matches the arguments of a call to the parameters of a def or a block.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/front/builder.hpp"

namespace autogpu::front {

struct Argument {
  Object object;
  Span span;
  std::string keyword;  // empty if it is given by position
  Span keyword_span;
};

// A parameter's name ends in "=" if it may be left out. A first parameter that ends in "..." takes
// all the arguments that are given by position, as a tuple if there are several.
struct Signature {
  std::string name;
  std::vector<std::string> parameters;
};

class Call {
 public:
  // Throws if an argument is unknown, missing or given twice.
  Call(Builder& builder, const Signature& signature, std::vector<Argument> arguments, Span span);

  [[nodiscard]] Builder& builder() const { return *builder_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Span& span() const { return span_; }
  [[nodiscard]] const std::vector<Argument>& arguments() const { return arguments_; }

  [[nodiscard]] const Argument* find(std::string_view parameter) const;
  [[nodiscard]] bool has(std::string_view parameter) const;  // given, and not None
  [[nodiscard]] const Argument& operator[](std::string_view parameter) const;

  // An argument as one kind of thing. Each throws at the argument if it is not.
  [[nodiscard]] Array array(std::string_view parameter) const;
  [[nodiscard]] Shape shape(std::string_view parameter) const;  // of an array
  [[nodiscard]] Size size(std::string_view parameter) const;
  [[nodiscard]] Shape sizes(std::string_view parameter) const;
  [[nodiscard]] std::int64_t integer(std::string_view parameter, std::int64_t otherwise) const;
  [[nodiscard]] bool flag(std::string_view parameter) const;  // false if it is left out
  [[nodiscard]] std::string word(std::string_view parameter,
                                 const std::vector<std::string>& choices) const;

  // `axes=`, in the order given and counted from the start; without it, the last `otherwise`.
  [[nodiscard]] std::vector<int> axes(std::size_t rank, std::size_t otherwise) const;
  // A list of that length, or one number for all of it.
  [[nodiscard]] Shape per_axis(std::string_view parameter, std::size_t count) const;

 private:
  Builder* builder_;
  std::string name_;
  Span span_;
  std::vector<Argument> arguments_;  // each with its parameter's name as its keyword
};

std::vector<int> last_axes(std::size_t rank, std::size_t count);

}  // namespace autogpu::front
