#include "compiler/operators/matmul.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <type_traits>

#include "compiler/ir/walk.hpp"
#include "compiler/operators/arithmetic.hpp"
#include "compiler/operators/operators.hpp"

namespace autogpu {
namespace operators {
namespace {

// The sums of the terms from `first` to `end`.
template <typename Number>
Tensor multiply_matrices(const Evaluation& evaluation, const Extents& shape, std::int64_t first,
                         std::int64_t end) {
  constexpr bool is_exact = std::is_integral_v<Number>;
  constexpr ElementType type = is_exact                         ? ElementType::i64
                               : std::is_same_v<Number, double> ? ElementType::f64
                                                                : ElementType::c128;
  constexpr std::int64_t plain_terms = 16;  // are added before their sum is compensated
  const Tensor a = evaluation.operands[0].converted(type);
  const Tensor b = evaluation.operands[1].converted(type);
  const int last = static_cast<int>(shape.size()) - 1;
  const std::int64_t columns = shape[last];

  Tensor result(evaluation.held, shape);
  const Walk outputs(shape, {batch_strides(a.shape(), {last}, shape.size()),
                             batch_strides(b.shape(), {last - 1}, shape.size())});
  outputs.in_parallel(end - first, [&](const Run& run) {
    const Number* rows = reinterpret_cast<const Number*>(a.bytes().data()) + run.offset[0];
    const Number* tops = reinterpret_cast<const Number*>(b.bytes().data()) + run.offset[1];
    std::vector<Number> sums(run.length);
    std::vector<CompensatedSum<Number>> totals(is_exact ? 0 : run.length);
    for (std::int64_t k = first; k < end;) {
      for (const auto pause = std::min(k + plain_terms, end); k < pause; ++k) {
        for (std::int64_t i = 0; i < run.length; ++i) {
          sums[i] =
              plus(sums[i], times(rows[i * run.step[0] + k], tops[i * run.step[1] + k * columns]));
        }
      }
      if constexpr (!is_exact) {
        for (std::int64_t i = 0; i < run.length; ++i) {
          totals[i].add(sums[i]);
          sums[i] = k < end ? Number{} : totals[i].total();
        }
      }
    }
    result.store<Number>(run.start, sums);
  });
  return result;
}

Tensor partial_product(const Evaluation& evaluation, const Extents& shape, std::int64_t first,
                       std::int64_t count) {
  const std::int64_t end = std::min(first + count, evaluation.operands[0].shape().back());
  return with_number(evaluation.held, [&]<typename Number>(Number) {
    return multiply_matrices<Number>(evaluation, shape, first, end);
  });
}

ArrayType product_type(const std::vector<Value>& operands) {
  expect_operands(operands, 2, 2);
  const ElementType type = common_type(operands);
  if (type != ElementType::i64 && !is_single_or_double(type)) refuse_type(type);
  const Shape& a = operands[0].shape();
  const Shape& b = operands[1].shape();
  if (a.size() != b.size() || a.size() < 2) refuse("the factors need one rank, of at least 2");
  const std::size_t rows = a.size() - 2;
  expect(equal(a.back(), b[rows]),
         fmt::format("the inner extents of {} and {} differ", to_text(a), to_text(b)));
  Shape shape;
  for (std::size_t axis = 0; axis < rows; ++axis) {
    shape.push_back(broadcast_extent(a[axis], b[axis]));
  }
  shape.insert(shape.end(), {a[rows], b.back()});
  return {type, shape};
}

void expect_tiles(const AttributeReader& reader) {
  constexpr int longest_side = 256;
  const std::vector<int> tile = reader.integers("tile", 2, longest_side);
  if (tile[0] * tile[1] == 0) refuse("the tile is empty");
  std::ignore = reader.integers("split", 1, 1);
}

class Matmul : public Operator {
 public:
  [[nodiscard]] std::string_view name() const override { return "matmul"; }
  [[nodiscard]] OperatorKind kind() const final { return OperatorKind::transform; }

  [[nodiscard]] ArrayType infer(const std::vector<Value>& operands,
                                const Attributes& attributes) const override {
    expect_no_attributes(attributes);
    return product_type(operands);
  }

  [[nodiscard]] Tensor compute(const Evaluation& evaluation) const final {
    return partial_product(evaluation, evaluation.shape, 0, evaluation.operands[0].shape().back());
  }
};

class TiledMatmul final : public Matmul {
 public:
  [[nodiscard]] std::string_view name() const override { return "tiled_matmul"; }

  [[nodiscard]] ArrayType infer(const std::vector<Value>& operands,
                                const Attributes& attributes) const override {
    expect_tiles(AttributeReader(attributes, {"tile", "split"}));
    return product_type(operands);
  }
};

class MatmulParts final : public Operator {
 public:
  [[nodiscard]] std::string_view name() const override { return "matmul_parts"; }
  [[nodiscard]] OperatorKind kind() const override { return OperatorKind::transform; }

  [[nodiscard]] ArrayType infer(const std::vector<Value>& operands,
                                const Attributes& attributes) const override {
    const AttributeReader reader(attributes, {"tile", "split", "terms"});
    expect_tiles(reader);
    const Size& terms = reader.sizes("terms", 1).front();
    expect(less(0, terms), "a part has no terms");
    ArrayType type = product_type(operands);
    type.shape.insert(type.shape.begin(), ceil_div(operands[0].shape().back(), terms));
    return type;
  }

  [[nodiscard]] Tensor compute(const Evaluation& evaluation) const override {
    const std::int64_t terms = evaluation.value.sizes("terms").front().evaluate(evaluation.sizes);
    const Extents shape(evaluation.shape.begin() + 1, evaluation.shape.end());
    Tensor result(evaluation.held, evaluation.shape);
    auto next = result.bytes().begin();
    for (std::int64_t part = 0; part < evaluation.shape.front(); ++part) {
      const Tensor sums = partial_product(evaluation, shape, part * terms, terms);
      next = std::ranges::copy(sums.bytes(), next).out;
    }
    return result;
  }
};

}  // namespace

void add_matrix_products(Table& table) {
  table.push_back(std::make_unique<Matmul>());
  table.push_back(std::make_unique<TiledMatmul>());
  table.push_back(std::make_unique<MatmulParts>());
}

}  // namespace operators

bool is_matmul(const Value& value) { return value.is("matmul") || value.is("tiled_matmul"); }

const Size& inner_length(const Value& matmul) {
  const Size& of_a = matmul.operand(0).shape().back();
  const Value& b = matmul.operand(1);
  return of_a.constant() ? of_a : b.shape()[b.rank() - 2];
}

}  // namespace autogpu
