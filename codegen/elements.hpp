// Writes the statements that compute single elements, through whatever was fused into a kernel.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "codegen/kernel_builder.hpp"

namespace autogpu {

// Serves one scope of a kernel. Nothing is computed twice in it, and no index that is not used.
class ElementWriter {
 public:
  // The names of its variables start with `prefix`, which keeps nested scopes apart.
  ElementWriter(KernelBuilder& kernel, std::string prefix);

  // The index into `shape` of the element at a row-major position.
  Shape unflatten(const Size& position, const Shape& shape);

  // A variable or a literal that holds the element.
  std::string element(const Value& value, const Shape& index);

  std::string text(const Size& size);

  [[nodiscard]] const std::vector<std::string>& statements() const { return statements_; }

 private:
  std::string compute(const Value& value, const Shape& index);
  std::string load(int buffer, const Value& value, const Shape& index);
  std::string through_view(const Value& view, const Shape& index);
  Size named(const Size& index);

  KernelBuilder& kernel_;
  std::string prefix_;
  std::vector<std::string> statements_;
  std::map<std::pair<Value, Shape>, std::string> elements_;
  std::map<std::pair<Shape, Shape>, Size> positions_;  // of the indices that were unflattened
  std::map<Size, Size> index_names_;
  std::map<std::string, std::pair<Size, Size>> undeclared_;  // by symbol: the variable, its value
};

}  // namespace autogpu
