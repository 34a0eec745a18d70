// The operators without operands.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compiler/operators/operators.hpp"

namespace autogpu::operators {
namespace {

class Leaf : public Operator {
 public:
  explicit Leaf(std::string_view name) : name_(name) {}
  [[nodiscard]] std::string_view name() const final { return name_; }
  [[nodiscard]] OperatorKind kind() const final { return OperatorKind::leaf; }

  [[nodiscard]] ArrayType infer(const std::vector<Value>& operands,
                                const Attributes& attributes) const final {
    expect_operands(operands, 0, 0);
    return type_of(attributes);
  }

 private:
  [[nodiscard]] virtual ArrayType type_of(const Attributes& attributes) const = 0;
  std::string_view name_;
};

class Argument final : public Leaf {
 public:
  using Leaf::Leaf;

  [[nodiscard]] ArrayType type_of(const Attributes& attributes) const override {
    const AttributeReader reader(attributes, {"name", "type", "shape"});
    if (reader.word("name").empty()) refuse("needs a name");
    return {reader.type(), reader.sizes("shape")};
  }

  [[nodiscard]] Tensor compute(const Evaluation& evaluation) const override {
    const std::string& array = evaluation.value.word("name");
    const auto found = evaluation.arrays.find(array);
    if (found == evaluation.arrays.end()) {
      throw Error(Fault::data, fmt::format("the {} {} is not given", name(), array));
    }
    const Tensor& given = found->second;
    const ElementType type = evaluation.value.element();
    if (given.type() != type || given.shape() != evaluation.shape) {
      throw Error(Fault::data,
                  fmt::format("{} is {}{}, but must be {}{}", array, name_of(given.type()),
                              given.shape(), name_of(type), evaluation.shape));
    }
    return given;
  }
};

class Parameter final : public Leaf {
 public:
  Parameter() : Leaf("parameter") {}

  [[nodiscard]] ArrayType type_of(const Attributes& attributes) const override {
    const AttributeReader reader(attributes, {"function", "position", "type", "shape", "phase"});
    if (reader.word("phase") != "call" && reader.word("phase") != "setup") {
      refuse("phase must be call or setup");
    }
    return {reader.type(), reader.sizes("shape")};
  }

  [[nodiscard]] Tensor compute(const Evaluation& /*evaluation*/) const override {
    throw Error(Fault::internal, "a parameter is read outside its function");
  }
};

class Constant final : public Leaf {
 public:
  Constant() : Leaf("constant") {}

  [[nodiscard]] ArrayType type_of(const Attributes& attributes) const override {
    const AttributeReader reader(attributes, {"elements"});
    const Tensor& elements = reader.tensor("elements");
    if (elements.count() == 0) refuse("has no elements");
    return {elements.type(), Shape(elements.shape().begin(), elements.shape().end())};
  }

  [[nodiscard]] Tensor compute(const Evaluation& evaluation) const override {
    return evaluation.value.tensor("elements");
  }
};

class SizeValue final : public Leaf {
 public:
  SizeValue() : Leaf("size") {}

  [[nodiscard]] ArrayType type_of(const Attributes& attributes) const override {
    if (AttributeReader(attributes, {"value"}).sizes("value").size() != 1) {
      refuse("value must be one number");
    }
    return {ElementType::i64, {}};
  }

  [[nodiscard]] Tensor compute(const Evaluation& evaluation) const override {
    Tensor result(ElementType::i64, {});
    result.set_integer(0, evaluation.value.sizes("value")[0].evaluate(evaluation.sizes));
    return result;
  }
};

class Iota final : public Leaf {
 public:
  Iota() : Leaf("iota") {}

  [[nodiscard]] ArrayType type_of(const Attributes& attributes) const override {
    return {ElementType::i64, AttributeReader(attributes, {"shape"}).sizes("shape", 1)};
  }

  [[nodiscard]] Tensor compute(const Evaluation& evaluation) const override {
    Tensor result(ElementType::i64, evaluation.shape);
    for (std::int64_t i = 0; i < result.count(); ++i) result.set_integer(i, i);
    return result;
  }
};

}  // namespace

void add_leaves(Table& table) {
  table.push_back(std::make_unique<Argument>("input"));
  table.push_back(std::make_unique<Argument>("setup"));
  table.push_back(std::make_unique<Parameter>());
  table.push_back(std::make_unique<Constant>());
  table.push_back(std::make_unique<SizeValue>());
  table.push_back(std::make_unique<Iota>());
}

}  // namespace autogpu::operators
