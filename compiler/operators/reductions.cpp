// The reductions.
#include <algorithm>
#include <cmath>

#include "compiler/ir/walk.hpp"
#include "compiler/operators/arithmetic.hpp"
#include "compiler/operators/operators.hpp"

namespace autogpu::operators {
namespace {

// Each of these is given the elements in order, and then asked for its result.

template <typename Number>
class Sum {
 public:
  void add(Number x) { sum_.add(x); }
  [[nodiscard]] Number result() const { return sum_.total(); }

 private:
  CompensatedSum<Number> sum_;
};

template <typename Number>
class Product {
 public:
  void add(Number x) { product_ = times(product_, x); }
  [[nodiscard]] Number result() const { return product_; }

 private:
  Number product_ = 1;
};

template <typename Number, bool greatest, bool gives_index>
class Extreme {
 public:
  void add(Number x) {
    const bool beats = std::isnan(x) || (greatest ? x > best_ : x < best_);
    if (seen_ == 0 || (beats && !std::isnan(best_))) {
      best_ = x;
      index_ = seen_;
    }
    ++seen_;
  }

  [[nodiscard]] auto result() const {
    if constexpr (gives_index) {
      return index_;
    } else {
      return best_;
    }
  }

 private:
  Number best_{};
  std::int64_t index_ = 0;
  std::int64_t seen_ = 0;
};

// A run of outputs whose terms are neighbours too, such as those of a sum of planes.
template <typename Number, typename Accumulator>
void reduce_side_by_side(const Tensor& x, const Walk& within, const Run& outputs, Tensor& result) {
  std::vector<Accumulator> accumulators(outputs.length);
  std::vector<Number> numbers(outputs.length);
  within.in_order([&](const Run& run) {
    for (std::int64_t term = 0; term < run.length; ++term) {
      x.load<Number>(outputs.offset[0] + run.offset[0] + term * run.step[0], 1, numbers);
      for (std::int64_t i = 0; i < outputs.length; ++i) accumulators[i].add(numbers[i]);
    }
  });
  using Total = decltype(Accumulator{}.result());
  std::vector<Total> totals(outputs.length);
  std::ranges::transform(accumulators, totals.begin(), &Accumulator::result);
  result.store<Total>(outputs.start, totals);
}

template <typename Number, typename Accumulator>
Tensor reduce(const Evaluation& evaluation) {
  const Tensor& x = evaluation.operands[0];
  const Extents strides = row_major_strides(x.shape());
  Extents reduced(strides.size(), 1);
  for (const int axis : evaluation.value.integers("axes")) reduced[axis] = x.shape()[axis];
  const Walk within(reduced, {strides});

  Tensor result(evaluation.held, evaluation.shape);
  Walk(evaluation.shape, {strides}).in_parallel(within.count(), [&](const Run& outputs) {
    constexpr int few = 8;
    if (outputs.step[0] == 1 && outputs.length > few) {
      return reduce_side_by_side<Number, Accumulator>(x, within, outputs, result);
    }
    std::vector<Number> numbers;
    for (std::int64_t i = 0; i < outputs.length; ++i) {
      Accumulator accumulator;
      within.in_order([&](const Run& run) {
        numbers.resize(run.length);
        x.load<Number>(outputs.offset[0] + i * outputs.step[0] + run.offset[0], run.step[0],
                       numbers);
        for (const Number number : numbers) accumulator.add(number);
      });
      const auto total = accumulator.result();
      result.store(outputs.start + i, std::span(&total, 1));
    }
  });
  return result;
}

class Reduction : public Operator {
 public:
  explicit Reduction(std::string_view name) : name_(name) {}
  [[nodiscard]] std::string_view name() const final { return name_; }
  [[nodiscard]] OperatorKind kind() const final { return OperatorKind::reduction; }

  [[nodiscard]] ArrayType infer(const std::vector<Value>& operands,
                                const Attributes& attributes) const final {
    expect_operands(operands, 1, 1);
    Shape shape = operands[0].shape();
    for (const int axis : AttributeReader(attributes, {"axes"}).axes(operands[0].rank())) {
      shape[axis] = 1;
    }
    return {result_type(operands[0].element()), shape};
  }

 private:
  [[nodiscard]] virtual ElementType result_type(ElementType operand) const = 0;
  std::string_view name_;
};

template <template <typename> class Accumulator>
class Total final : public Reduction {
 public:
  using Reduction::Reduction;

  [[nodiscard]] ElementType result_type(ElementType operand) const override {
    if (operand != ElementType::i64 && !is_single_or_double(operand)) refuse_type(operand);
    return operand;
  }

  [[nodiscard]] Tensor compute(const Evaluation& evaluation) const override {
    return with_number(evaluation.held, [&]<typename Number>(Number) {
      return reduce<Number, Accumulator<Number>>(evaluation);
    });
  }
};

template <bool greatest, bool gives_index>
class Search final : public Reduction {
 public:
  using Reduction::Reduction;

  [[nodiscard]] ElementType result_type(ElementType operand) const override {
    if (is_complex(operand)) refuse_type(operand);
    return gives_index ? ElementType::i64 : operand;
  }

  [[nodiscard]] Tensor compute(const Evaluation& evaluation) const override {
    if (is_real_float(evaluation.operands[0].type())) {
      return reduce<double, Extreme<double, greatest, gives_index>>(evaluation);
    }
    return reduce<std::int64_t, Extreme<std::int64_t, greatest, gives_index>>(evaluation);
  }
};

}  // namespace

void add_reductions(Table& table) {
  table.push_back(std::make_unique<Total<Sum>>("sum"));
  table.push_back(std::make_unique<Total<Product>>("prod"));
  table.push_back(std::make_unique<Search<false, false>>("min"));
  table.push_back(std::make_unique<Search<true, false>>("max"));
  table.push_back(std::make_unique<Search<false, true>>("argmin"));
  table.push_back(std::make_unique<Search<true, true>>("argmax"));
}

}  // namespace autogpu::operators
