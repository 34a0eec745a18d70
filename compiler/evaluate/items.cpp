#include "compiler/evaluate/items.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <string>
#include <utility>

#include "compiler/evaluate/whole.hpp"
#include "compiler/ir/walk.hpp"
#include "compiler/operators/loop.hpp"
#include "compiler/support/parallel.hpp"

namespace autogpu {
namespace {

// Follows one open size, the batch, through the operators.
class Batch {
 public:
  explicit Batch(std::string size) : size_(std::move(size)) {}

  [[nodiscard]] bool counts(const Shape& shape) const {
    return std::ranges::any_of(shape, [&](const Size& n) { return n.symbols().contains(size_); });
  }

  // The axis of the items, if just one extent depends on the batch and is that itself.
  [[nodiscard]] std::optional<int> axis_of(const Value& value) const {
    Shape others = value.shape();
    const auto own = std::ranges::find(others, Size::symbol(size_));
    if (own == others.end()) return std::nullopt;
    *own = 1;
    return counts(others) ? std::nullopt : std::optional<int>(own - others.begin());
  }

  // Whether each item of the value comes from the same item of its operands, and from the whole of
  // those that have no items.
  [[nodiscard]] bool is_itemwise(const Value& value) const {
    if (value.is("iterate")) return is_itemwise(Loop(value));
    const std::optional<int> axis = axis_of(value);
    if (!axis || !leaves_alone(value, *axis)) return false;
    return std::ranges::all_of(value.operands(), [&](const Value& operand) {
      const std::optional<int> own = axis_of(operand);
      if (!own) return !counts(operand.shape());
      if (value.is("reshape")) return before(operand, *own) == before(value, *axis);
      return value.is("transpose") || operand.rank() - *own == value.rank() - *axis;
    });
  }

 private:
  static Size before(const Value& value, int axis) {
    return product({value.shape().begin(), value.shape().begin() + axis});
  }

  [[nodiscard]] bool leaves_alone(const Value& value, int axis) const {
    const OperatorKind kind = value.op().kind();
    if (kind == OperatorKind::pointwise || value.is("broadcast") || value.is("matmul")) return true;
    if (kind == OperatorKind::reduction || kind == OperatorKind::sliding || value.is("dft")) {
      return value.attributes().contains("axes") &&
             std::ranges::count(value.integers("axes"), axis) == 0;
    }
    if (value.operands().empty() || !axis_of(value.operand(0))) return false;
    if (value.is("slice")) return value.sizes("step")[axis] == 1;
    if (value.is("solve")) return axis < value.rank() - 2;
    return value.is("reshape") || value.is("transpose") || value.is("pad") || value.is("concat");
  }

  [[nodiscard]] bool ignores_items(const Value& value) const {
    const auto has_items = [&](const Value& part) { return counts(part.shape()); };
    const auto lists_batch = [&](const auto& attribute) {
      const auto* list = std::get_if<Shape>(&attribute.second);
      return list != nullptr && counts(*list);
    };
    return !has_items(value) && std::ranges::none_of(prerequisites(value), has_items) &&
           std::ranges::none_of(value.attributes(), lists_batch);
  }

  [[nodiscard]] bool is_itemwise(const Loop& loop) const {
    const auto is_tidy = [&](const Value& value) {
      return axis_of(value) || !counts(value.shape());
    };
    const auto keeps_items = [&](const Value& value) {
      return is_itemwise(value) || ignores_items(value);
    };
    return !counts({count_formula(loop.times).value(), loop.most_rounds().value_or(0)}) &&
           std::ranges::all_of(prerequisites(loop.node), is_tidy) &&
           std::ranges::all_of(loop.function.body, keeps_items);
  }

  std::string size_;
};

// The values at which the root stops being itemwise; or nothing, unless a loop lies on the way.
std::optional<std::vector<Value>> frontier_of(const Value& root, const Batch& batch) {
  std::set<Value> seen;
  std::vector<Value> frontier;
  bool has_loop = false;
  for (std::vector pending{root}; !pending.empty();) {
    const Value value = pending.back();
    pending.pop_back();
    if (!seen.insert(value).second) continue;
    if (batch.axis_of(value) && batch.is_itemwise(value)) {
      has_loop |= value.is("iterate");
      std::ranges::copy(prerequisites(value), std::back_inserter(pending));
    } else {
      frontier.push_back(value);
    }
  }
  return has_loop ? std::optional(frontier) : std::nullopt;
}

Tensor take_items(const Tensor& whole, int axis, std::span<const std::int64_t> items) {
  Extents shape = whole.shape();
  const std::int64_t all = std::exchange(shape[axis], std::ssize(items));
  Tensor taken(whole.type(), shape);
  const std::int64_t bytes = row_major_strides(shape)[axis] * bytes_of(whole.type());
  std::byte* next = taken.bytes().data();
  for (std::int64_t row = 0; row * all * bytes < std::ssize(whole.bytes()); ++row) {
    for (const std::int64_t item : items) {
      next = std::copy_n(&whole.bytes()[(row * all + item) * bytes], bytes, next);
    }
  }
  return taken;
}

// Each core takes some of the items.
Tensor sample(const Value& root, int axis, const std::vector<Value>& frontier,
              const Arguments& arguments, const std::vector<std::int64_t>& indices) {
  const std::string size = root.shape()[axis].symbol_name().value();
  const Extents shape = evaluate(root.shape(), arguments.sizes);
  const std::int64_t inner = row_major_strides(shape)[axis];
  const auto item_of = [&](std::int64_t index) { return index / inner % shape[axis]; };
  std::set<std::int64_t> distinct;
  for (const std::int64_t index : indices) distinct.insert(item_of(index));
  const std::vector items(distinct.begin(), distinct.end());
  const std::vector<Tensor> wholes = evaluate_whole(frontier, arguments, Precision::reference);

  Tensor result(held_type(root, Precision::reference), {std::ssize(indices)});
  const std::int64_t share = (std::ssize(items) - 1) / thread_count() + 1;
  parallel_for(std::ssize(items), share, [&](std::int64_t begin, std::int64_t end) {
    const std::span own(&items[begin], end - begin);
    std::map<Value, Tensor> given;
    for (int i = 0; i < frontier.size(); ++i) {
      const std::optional<int> along = Batch(size).axis_of(frontier[i]);
      given[frontier[i]] = along ? take_items(wholes[i], *along, own) : wholes[i];
    }
    Arguments fewer{arguments.sizes};
    fewer.sizes[size] = end - begin;
    const Tensor part =
        evaluate_whole({root}, fewer, Precision::reference, given)[0].converted(result.type());
    const int bytes = bytes_of(result.type());
    for (std::int64_t i = 0; i < result.count(); ++i) {
      const std::int64_t item = std::ranges::find(own, item_of(indices[i])) - own.begin();
      if (item == end - begin) continue;
      const std::int64_t row = indices[i] / inner / shape[axis];
      const std::int64_t at = (row * (end - begin) + item) * inner + indices[i] % inner;
      std::copy_n(&part.bytes()[at * bytes], bytes, &result.bytes()[i * bytes]);
    }
  });
  return result;
}

}  // namespace

std::optional<Tensor> evaluate_items_at(const Value& root, const Arguments& arguments,
                                        const std::vector<std::int64_t>& indices) {
  if (std::ranges::none_of(outer_order({root}), [](const Value& x) { return x.is("iterate"); })) {
    return std::nullopt;
  }
  for (int axis = 0; axis < root.rank(); ++axis) {
    const std::optional<std::string> size = root.shape()[axis].symbol_name();
    if (!size || arguments.sizes.at(*size) == 1) continue;
    if (const auto frontier = frontier_of(root, Batch(*size))) {
      return sample(root, axis, *frontier, arguments, indices);
    }
  }
  return std::nullopt;
}

}  // namespace autogpu
