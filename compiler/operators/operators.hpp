// What the definitions of the operators share.
#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/evaluation.hpp"
#include "compiler/ir/operator.hpp"

namespace autogpu::operators {

using Table = std::vector<std::unique_ptr<const Operator>>;

void add_leaves(Table& table);
void add_pointwise(Table& table);
void add_views(Table& table);
void add_indexing(Table& table);
void add_loops(Table& table);
void add_reductions(Table& table);
void add_selection(Table& table);
void add_sliding_products(Table& table);
void add_rates(Table& table);
void add_recursion(Table& table);
void add_solve(Table& table);
void add_scans(Table& table);
void add_compaction(Table& table);
void add_windows(Table& table);
void add_medians(Table& table);
void add_lcc(Table& table);
void add_lcc_tiles(Table& table);
void add_transforms(Table& table);
void add_dft(Table& table);
void add_matrix_products(Table& table);

// Refuses the node that is being made. Value::make adds the operator's name and the span.
[[noreturn]] void refuse(const std::string& reason);
[[noreturn]] void refuse_type(ElementType type);
// Refuses only if the condition fails at every size.
void expect(const Size& condition, std::string_view reason);

void expect_border(const std::string& border);
void expect_operands(const std::vector<Value>& operands, int least, int most);
// The one element type of the operands from `first` on.
ElementType common_type(const std::vector<Value>& operands, int first = 0);
bool is_single_or_double(ElementType type);  // f32, f64, c64 or c128

Size broadcast_extent(const Size& a, const Size& b);
Shape broadcast_shape(const std::vector<Value>& operands);

// Reads the attributes of a node that is being made, and refuses what is missing or malformed.
class AttributeReader {
 public:
  // The attributes must be exactly those named.
  AttributeReader(const Attributes& attributes, std::initializer_list<std::string_view> names);

  [[nodiscard]] const Shape& sizes(std::string_view name) const;
  [[nodiscard]] const Shape& sizes(std::string_view name, std::size_t count) const;
  // Constants from 0 to `most`.
  [[nodiscard]] std::vector<int> integers(std::string_view name, std::size_t count, int most) const;
  [[nodiscard]] std::vector<int> axes(int rank) const;  // ascending
  [[nodiscard]] const std::string& word(std::string_view name) const;
  [[nodiscard]] ElementType type() const;
  [[nodiscard]] const Tensor& tensor(std::string_view name) const;

 private:
  const Attributes& attributes_;
};

void expect_no_attributes(const Attributes& attributes);

}  // namespace autogpu::operators
