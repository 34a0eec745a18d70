#include "compiler/operators/operators.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <utility>

namespace autogpu::operators {
namespace {

template <typename Kind>
const Kind& read(const Attributes& attributes, std::string_view name, std::string_view kind) {
  const auto* value = std::get_if<Kind>(&attributes.find(name)->second);
  if (value == nullptr) refuse(fmt::format("{} must be {}", name, kind));
  return *value;
}

bool may_broadcast(const Size& a, const Size& b) {
  return a == b || either(equal(a, b), either(equal(a, 1), equal(b, 1))) != 0;
}

}  // namespace

void refuse(const std::string& reason) { throw Error(Fault::program, reason); }

void refuse_type(ElementType type) { refuse(fmt::format("does not take {}", name_of(type))); }

void expect(const Size& condition, std::string_view reason) {
  if (condition == 0) refuse(std::string(reason));
}

void expect_border(const std::string& border) {
  static constexpr std::array<std::string_view, 5> known{"constant", "nearest", "symmetric",
                                                         "reflect101", "wrap"};
  if (std::ranges::count(known, border) == 0) refuse("there is no border " + border);
}

void expect_operands(const std::vector<Value>& operands, int least, int most) {
  const auto count = std::ssize(operands);
  if (count < least) refuse(fmt::format("needs {} operands, not {}", least, count));
  if (count > most) refuse(fmt::format("takes at most {} operands, not {}", most, count));
}

ElementType common_type(const std::vector<Value>& operands, int first) {
  const ElementType type = operands[first].element();
  for (int i = first; i < operands.size(); ++i) {
    if (operands[i].element() == type) continue;
    refuse(fmt::format("the operands are {} and {}, but must have one type", name_of(type),
                       name_of(operands[i].element())));
  }
  return type;
}

bool is_single_or_double(ElementType type) {
  return real_type(type) == ElementType::f32 || real_type(type) == ElementType::f64;
}

Size broadcast_extent(const Size& a, const Size& b) {
  if (!may_broadcast(a, b)) {
    refuse(fmt::format("the extents {} and {} do not broadcast", a.text(), b.text()));
  }
  if (a == b || b == 1) return a;
  if (a == 1 || b.constant()) return b;
  return a.constant() ? a : greater(a, b);
}

Shape broadcast_shape(const std::vector<Value>& operands) {
  Shape result;
  for (const Value& operand : operands) {
    const Shape& shape = operand.shape();
    if (shape.size() > result.size())
      result.insert(result.begin(), shape.size() - result.size(), 1);
    std::transform(shape.rbegin(), shape.rend(), result.rbegin(), result.rbegin(),
                   broadcast_extent);
  }
  return result;
}

AttributeReader::AttributeReader(const Attributes& attributes,
                                 std::initializer_list<std::string_view> names)
    : attributes_(attributes) {
  for (const auto& [name, attribute] : attributes) {
    if (std::ranges::count(names, name) == 0) refuse(fmt::format("takes no attribute {}", name));
  }
  for (const std::string_view name : names) {
    if (!attributes.contains(name)) refuse(fmt::format("needs the attribute {}", name));
  }
}

void expect_no_attributes(const Attributes& attributes) {
  const AttributeReader none(attributes, {});
}

const Shape& AttributeReader::sizes(std::string_view name) const {
  return read<Shape>(attributes_, name, "a list of integers");
}

const Shape& AttributeReader::sizes(std::string_view name, std::size_t count) const {
  const Shape& list = sizes(name);
  if (list.size() != count) {
    refuse(fmt::format("{} is {}, but must have {} entries", name, to_text(list), count));
  }
  return list;
}

std::vector<int> AttributeReader::integers(std::string_view name, std::size_t count,
                                           int most) const {
  std::vector<int> numbers;
  for (const Size& size : sizes(name, count)) {
    const std::int64_t number = size.constant().value_or(-1);
    if (number < 0 || number > most) {
      refuse(
          fmt::format("{} holds {}, which is not a number from 0 to {}", name, size.text(), most));
    }
    numbers.push_back(static_cast<int>(number));
  }
  return numbers;
}

std::vector<int> AttributeReader::axes(int rank) const {
  std::vector<int> list = integers("axes", sizes("axes").size(), rank - 1);
  if (std::ranges::adjacent_find(list, std::greater_equal()) != list.end()) {
    refuse("axes must be in ascending order");
  }
  return list;
}

const std::string& AttributeReader::word(std::string_view name) const {
  return read<std::string>(attributes_, name, "a word");
}

ElementType AttributeReader::type() const {
  const auto type = element_type_named(word("type"));
  if (!type) refuse(fmt::format("{} is not an element type", word("type")));
  return *type;
}

const Tensor& AttributeReader::tensor(std::string_view name) const {
  return read<Tensor>(attributes_, name, "an array");
}

}  // namespace autogpu::operators

namespace autogpu {

const Operator* find_operator(std::string_view name) {
  using namespace operators;
  static const auto by_name = [] {
    Table table;
    for (const auto add : {add_leaves,    add_pointwise,  add_views,     add_indexing,
                           add_loops,     add_reductions, add_selection, add_sliding_products,
                           add_rates,     add_recursion,  add_scans,     add_compaction,
                           add_solve,     add_windows,    add_medians,   add_lcc,
                           add_lcc_tiles, add_transforms, add_dft,       add_matrix_products}) {
      add(table);
    }
    std::map<std::string_view, std::unique_ptr<const Operator>> all;
    for (auto& op : table) all[op->name()].swap(op);
    return all;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : found->second.get();
}

Shape broadcast_index(const Shape& index, const Shape& result, const Shape& operand) {
  Shape paired;
  for (std::size_t axis = result.size() - operand.size(); axis < result.size(); ++axis) {
    const Size& extent = operand[paired.size()];
    if (extent == 1) {
      paired.emplace_back(0);
    } else if (extent == result[axis] || extent.constant()) {
      paired.push_back(index[axis]);
    } else {
      paired.push_back(lesser(index[axis], extent - 1));
    }
  }
  return paired;
}

}  // namespace autogpu
