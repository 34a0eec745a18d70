#include "codegen/strategies/factors.hpp"

#include "codegen/elements.hpp"
#include "codegen/strided.hpp"
#include "codegen/text/spelling.hpp"
#include "compiler/ir/operator.hpp"

namespace autogpu {

Shape index_in_factor(const Value& factor, const Shape& batch, const Shape& index) {
  Shape own = broadcast_index({index.begin(), index.end() - 2}, batch,
                              {factor.shape().begin(), factor.shape().end() - 2});
  own.insert(own.end(), index.end() - 2, index.end());
  return own;
}

Fields factor_fields(KernelBuilder& kernel, int side, const Factor& factor) {
  const int rank = factor.value.rank();
  const int line_axis = factor.has_lines_last ? rank - 1 : rank - 2;
  const int inner_axis = factor.has_lines_last ? rank - 2 : rank - 1;
  const auto [stored, start, strides] = strided_of(factor.source);
  const bool along_lines =
      strides[inner_axis] == 1 || (!factor.has_lines_last && strides[line_axis] != 1);
  const std::string name = side == 0 ? "a" : "b";
  Fields fields{{"name", name},
                {"Number", device_type(factor.value.element())},
                {"along_lines", along_lines},
                {"lines", side == 0 ? "height" : "width"}};

  ElementWriter writer(kernel, name + "_");
  const std::optional<int> buffer = kernel.lowering().find_buffer(stored);
  const bool is_copied = buffer && stored.element() == factor.value.element();
  std::string first;
  if (is_copied) {
    const Shape index = index_in_factor(factor.source, factor.batch, factor.first);
    Size offset = start;
    for (int axis = 0; axis < rank; ++axis) offset = offset + index[axis] * strides[axis];
    first = kernel.advanced(kernel.reads(*buffer), offset);
    const Size& slow = strides[along_lines ? line_axis : inner_axis];
    const Size& fast = strides[along_lines ? inner_axis : line_axis];
    fields.insert(fields.end(), {{"stride", kernel.wide(name + "_stride", slow)},
                                 {"step", kernel.wide(name + "_step", fast)}});
    writer.assume(factor.source, "x");
  }
  Shape index = index_in_factor(factor.value, factor.batch, factor.first);
  index[line_axis] = index[line_axis] + index_variable("line");
  index[inner_axis] = index[inner_axis] + index_variable("k");
  const bool is_plain = is_copied && factor.value == factor.source;
  const std::string element = is_plain ? "" : writer.element(factor.value, index);
  fields.insert(fields.end(),
                {{"first", first}, {"element", element}, {"statements", writer.statements()}});
  return fields;
}

}  // namespace autogpu
