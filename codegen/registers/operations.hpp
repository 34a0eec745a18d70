// Writes the statements that compute one held value from others.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "codegen/kernel_builder.hpp"
#include "codegen/registers/layout.hpp"

namespace autogpu::registers {

// A C++ lambda of the given int parameters, of which only those that `body` uses are named.
std::string lambda(const std::vector<std::string>& parameters, const std::string& body);

class Operations {
 public:
  Operations(KernelBuilder& kernel, const Batch& batch, int lanes)
      : kernel_(kernel), batch_(batch), lanes_(lanes) {}

  [[nodiscard]] Layout layout(const Value& value) const { return {batch_, value, lanes_}; }
  [[nodiscard]] const std::string& name(const Value& value) const { return names_.at(value); }
  void bind(const Value& value, const std::string& name) { names_.insert_or_assign(value, name); }

  std::string fresh_name(std::string_view stem);
  void write(std::string statement) { statements_.push_back(std::move(statement)); }
  std::string declare(const std::string& expression);  // gives the constant's name
  [[nodiscard]] const std::vector<std::string>& statements() const { return statements_; }

  // `may_fuse` lets a product be fused with the sum that alone reads it.
  void compute(const Value& value, bool may_fuse);

 private:
  // How an element is read: by all of the item's lanes, or each from its own slot `j`.
  enum class Reach : std::uint8_t { any, own };

  std::string pointwise(const Value& value, bool may_fuse);
  std::string view(const Value& value);
  std::string reduction(const Value& value);
  std::string matmul(const Value& value);
  std::string solve(const Value& value);

  // The index of the element in row `i` and column `j`.
  [[nodiscard]] Shape index_of(const Value& value) const;
  std::string read(const Value& value, const Shape& index, Reach reach);
  std::string read(const std::string& array, const Layout& held, const Shape& index, Reach reach);
  std::string fold(const std::string& state, int outer, const Layout* across,
                   const std::string& term);
  // The array of `element`, an expression in `i` and `j`.
  std::string array(const Value& value, const std::string& element, Reach reach);

  KernelBuilder& kernel_;
  const Batch& batch_;
  int lanes_;
  std::map<Value, std::string> names_;
  int named_ = 0;
  std::vector<std::string> statements_;
};

}  // namespace autogpu::registers
