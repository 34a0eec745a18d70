#include "codegen/epilogue.hpp"

#include <fmt/format.h>

#include "codegen/elements.hpp"

namespace autogpu {
namespace {

// `index` is into the stored value.
std::vector<std::string> store(KernelBuilder& kernel, ElementWriter& writer,
                               const std::string& element, const Shape& index,
                               const Size& position) {
  Lowering& lowering = kernel.lowering();
  writer.assume(lowering.root(), element);
  const std::string stored = writer.element(lowering.stored(), index);
  const std::string place = writer.text(position);
  std::vector<std::string> statements = writer.statements();
  statements.push_back(
      fmt::format("{}[{}] = {};", kernel.writes(lowering.result(), "result"), place, stored));
  return statements;
}

}  // namespace

std::vector<std::string> store_statements(KernelBuilder& kernel, const std::string& element,
                                          const Size& position) {
  ElementWriter writer(kernel, "out_");
  const Shape index = writer.unflatten(position, kernel.lowering().stored().shape());
  return store(kernel, writer, element, index, position);
}

std::vector<std::string> store_statements(KernelBuilder& kernel, const std::string& element,
                                          const Shape& index) {
  const Shape& shape = kernel.lowering().root().shape();
  const Size position = position_of(index, shape);
  if (kernel.lowering().stored().shape() != shape) {
    return store_statements(kernel, element, position);
  }
  ElementWriter writer(kernel, "out_");
  return store(kernel, writer, element, index, position);
}

}  // namespace autogpu
