#include "codegen/strategies/items.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "codegen/epilogue.hpp"
#include "codegen/text/spelling.hpp"

namespace autogpu {

Items::Items(std::vector<Value> arrays) : arrays_(std::move(arrays)), order_(arrays_.size()) {
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, {}, [&](int i) { return -bytes_of(arrays_[i].element()); });
}

int Items::used_bytes() const {
  int total = 0;
  for (const Value& array : arrays_) total += bytes_of(array.element());
  return total;
}

// Lanes exchange items as words of 32 bits.
int Items::bytes() const {
  const int unit = std::max(bytes_of(arrays_[order_[0]].element()), 4);
  return (used_bytes() + unit - 1) / unit * unit;
}

Fields Items::fields() const {
  std::vector<std::string> members;
  if (arrays_.size() > 1 || bytes() > used_bytes()) {
    for (const int i : order_) {
      members.push_back(fmt::format("{} part{}", device_type(arrays_[i].element()), i));
    }
  }
  if (bytes() > used_bytes()) {  // spelled out, so that no byte of an item is undefined
    members.push_back(fmt::format("char padding[{}] = {{}}", bytes() - used_bytes()));
  }
  return {{"Element", device_type(arrays_[0].element())}, {"members", members}};
}

std::string Items::member(const std::string& item, int i) const {
  return arrays_.size() > 1 || bytes() > used_bytes() ? fmt::format("{}.part{}", item, i) : item;
}

std::vector<std::string> Items::returning(ElementWriter& writer, const std::vector<Value>& values,
                                          const Shape& index) const {
  std::vector<std::string> elements;
  elements.reserve(order_.size());
  for (const int i : order_) elements.push_back(writer.element(values[i], index));
  std::vector<std::string> statements = writer.statements();
  statements.push_back(fmt::format("return Item{{{}}};", fmt::join(elements, ", ")));
  return statements;
}

std::vector<std::string> Items::storing(KernelBuilder& kernel, const std::vector<Value>& results,
                                        const Size& position, const Shape& index) const {
  std::vector<std::string> statements;
  for (int i = 0; i < arrays_.size(); ++i) {
    std::ranges::move(store_if_read(kernel, results[i], member("item", i), position, index),
                      std::back_inserter(statements));
  }
  return statements;
}

std::vector<std::string> store_if_read(KernelBuilder& kernel, const Value& result,
                                       const std::string& element, const Size& position,
                                       const Shape& index) {
  Lowering& lowering = kernel.lowering();
  if (!lowering.is_read(result)) return {};
  if (result == lowering.root()) {
    return lowering.stored() == result ? store_statements(kernel, element, position)
                                       : store_statements(kernel, element, index);
  }
  const std::string name = fmt::format("result{}", result.integer("result"));
  return {fmt::format("{}[{}] = {};", kernel.writes(lowering.result_of(result), name),
                      kernel.text(position), element)};
}

}  // namespace autogpu
