// A kernel's type Item holds an element of each array of a tuple, so that the tuple is never packed
// in global memory. For one array it is the element itself.
#pragma once

#include <string>
#include <vector>

#include "codegen/elements.hpp"

namespace autogpu {

class Items {
 public:
  explicit Items(std::vector<Value> arrays);

  [[nodiscard]] const std::vector<Value>& arrays() const { return arrays_; }
  [[nodiscard]] int bytes() const;
  [[nodiscard]] Fields fields() const;  // for kernels/item.inja

  // The element of array i in the item of that name.
  [[nodiscard]] std::string member(const std::string& item, int i) const;
  // The writer's statements, and then one that returns an item of these values' elements.
  [[nodiscard]] std::vector<std::string> returning(ElementWriter& writer,
                                                   const std::vector<Value>& values,
                                                   const Shape& index) const;
  // Statements that store `item` in those of the group's results that are read.
  [[nodiscard]] std::vector<std::string> storing(KernelBuilder& kernel,
                                                 const std::vector<Value>& results,
                                                 const Size& position, const Shape& index) const;

 private:
  [[nodiscard]] int used_bytes() const;

  std::vector<Value> arrays_;
  std::vector<int> order_;  // of the members: the widest first, so that there are no gaps
};

// Statements that store an element of one of the group's results, if that is read. Only an epilogue
// needs the index.
std::vector<std::string> store_if_read(KernelBuilder& kernel, const Value& result,
                                       const std::string& element, const Size& position,
                                       const Shape& index);

}  // namespace autogpu
