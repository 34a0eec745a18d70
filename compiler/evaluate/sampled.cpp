// Computes single elements of a value, each from the boxes of the operands on which it depends.
// It shares no footprints with the splitter, whose results it must be able to judge.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "compiler/evaluate/items.hpp"
#include "compiler/evaluate/whole.hpp"
#include "compiler/ir/evaluation.hpp"
#include "compiler/ir/function.hpp"
#include "compiler/ir/mesh.hpp"
#include "compiler/ir/walk.hpp"
#include "compiler/ir/window.hpp"
#include "compiler/operators/indexing.hpp"
#include "compiler/operators/matmul.hpp"
#include "compiler/operators/pairs.hpp"
#include "compiler/operators/rates.hpp"
#include "compiler/support/parallel.hpp"

namespace autogpu {
namespace {

constexpr int deepest_recursion = 400;         // what lies further from the root is computed whole
constexpr std::int64_t most_copied = 1 << 20;  // elements; larger views and casts stay lazy
constexpr std::int64_t most_waste = 4;         // elements computed for each one that a view reads

// What all samples share.
struct Graph {
  const Arguments& arguments;
  std::map<Value, Extents> shapes;
  std::map<Value, IndexMap> index_maps;
  std::map<Value, Tensor> whole;
};

Box bounding_box(const Mesh& mesh) {
  Box box;
  for (const Grid& grid : mesh) {
    const auto [least, most] = std::ranges::minmax(grid.values);
    box.origin.push_back(least);
    box.shape.push_back(most - least + 1);
  }
  return box;
}

// The axis along which to cut a box, if its mesh is spread too thinly, as across the seam of a
// wrapped border.
std::optional<int> axis_to_cut(const Box& box, const Mesh& mesh) {
  const Extents spans = bounding_box(mesh).shape;
  if (element_count(spans) <= most_waste * element_count(box.shape)) return std::nullopt;
  const auto spread = [&](int i) {
    return static_cast<double>(spans[i] - 1) / static_cast<double>(mesh[i].values.size());
  };
  int thinnest = 0;
  for (int i = 1; i < mesh.size(); ++i) {
    if (spread(i) > spread(thinnest)) thinnest = i;
  }
  const Extents& varies = mesh[thinnest].shape;
  return std::ranges::max_element(varies) - varies.begin();
}

// The axis along which an operator gives only whole lines, if there is one.
std::optional<int> axis_of_whole_lines(const Value& value) {
  if (value.is("dft") || value.op().name().starts_with("top_")) return value.integer("axes");
  const std::optional<Pairs> pairs = pairs_of(value);
  return pairs && pairs->pairing == Pairing::best ? std::optional(value.rank() - 1) : std::nullopt;
}

// Serves one sample, and remembers its boxes, since values are shared.
class Sampler {
 public:
  explicit Sampler(const Graph& graph) : graph_(graph) {}

  Tensor element(const Value& value, std::int64_t index) {
    return part(value, {unravel(index, graph_.shapes.at(value)), Extents(value.rank(), 1)});
  }

  // How many elements of each value have been computed.
  [[nodiscard]] std::map<Value, std::int64_t> work() const {
    std::map<Value, std::int64_t> counts;
    for (const auto& [key, tensor] : parts_) counts[key.first] += tensor.count();
    return counts;
  }

 private:
  Tensor part(const Value& value, const Box& box) {
    if (const auto whole = graph_.whole.find(value); whole != graph_.whole.end()) {
      return box.shape == whole->second.shape() ? whole->second : crop(whole->second, box);
    }
    if (const std::optional<int> along = axis_of_whole_lines(value)) {
      const int axis = *along;
      Box lines = box;
      lines.origin[axis] = 0;
      lines.shape[axis] = graph_.shapes.at(value)[axis];
      if (lines != box) {
        Box within{Extents(value.rank()), box.shape};
        within.origin[axis] = box.origin[axis];
        return crop(part(value, lines), within);
      }
    }
    const std::pair key(value, box);
    if (!parts_.contains(key)) {
      const bool is_view = value.op().kind() == OperatorKind::view;
      parts_.emplace(key, is_view ? view_part(value, box) : computed_part(value, box));
    }
    return parts_.at(key);
  }

  Tensor computed_part(const Value& value, const Box& box) {
    if (is_polyphase(value)) return polyphase_part(value, box);
    if (value.is("sample")) return sample_part(value, box);
    std::vector<Tensor> operands;
    operands.reserve(value.operands().size());
    for (int i = 0; i < value.operands().size(); ++i) {
      operands.push_back(part(value.operand(i), footprint(value, i, box)));
    }
    const Value local = value.attributes().contains("before") ? median_in(value, box) : value;
    return value.op().compute({local, graph_.arguments.sizes, graph_.arguments.arrays,
                               std::move(operands), box.shape,
                               held_type(value, Precision::reference)});
  }

  Tensor polyphase_part(const Value& value, const Box& box) {
    const ProductPart own = part_of_polyphase(value, box, graph_.arguments.sizes);
    Box samples = footprint(value, 0, box);
    for (const int axis : value.integers("axes")) {
      samples.origin[axis] = own.samples.origin[axis];
      samples.shape[axis] = own.samples.shape[axis];
    }
    return value.op().compute(
        {own.product,
         graph_.arguments.sizes,
         graph_.arguments.arrays,
         {part(value.operand(0), samples), part(value.operand(1), footprint(value, 1, box))},
         box.shape,
         held_type(value, Precision::reference)});
  }

  // The coordinates come first, and say which box of x is needed.
  Tensor sample_part(const Value& value, const Box& box) {
    Evaluation own{value,
                   graph_.arguments.sizes,
                   graph_.arguments.arrays,
                   {Tensor()},
                   box.shape,
                   held_type(value, Precision::reference)};
    for (int i = 1; i < value.operands().size(); ++i) {
      own.operands.push_back(part(value.operand(i), footprint(value, i, box)));
    }
    const Box reach = reach_of_sample(own, footprint(value, 0, box));
    own.operands[0] = part(value.operand(0), reach);
    return sample_from(own, reach.origin);
  }

  // A median that leaves out only those of its uncounted samples that lie under the box.
  [[nodiscard]] Value median_in(const Value& median, const Box& box) const {
    const std::vector<int> axes = median.integers("axes");
    Shape before = median.sizes("before");
    Shape after = median.sizes("after");
    for (int i = 0; i < axes.size(); ++i) {
      const std::int64_t first = box.origin[axes[i]];
      const std::int64_t rest = graph_.shapes.at(median)[axes[i]] - first - box.shape[axes[i]];
      before[i] = greater(before[i].evaluate(graph_.arguments.sizes) - first, 0);
      after[i] = greater(after[i].evaluate(graph_.arguments.sizes) - rest, 0);
    }
    Attributes attributes = median.attributes();
    attributes["before"] = before;
    attributes["after"] = after;
    return Value::make(median.op(), median.operands(), attributes);
  }

  // The box of an operand on which a box of a pointwise operator, reduction or product depends.
  [[nodiscard]] Box footprint(const Value& value, int operand, const Box& box) const {
    const Extents& shape = graph_.shapes.at(value.operand(operand));
    const auto rank = std::ssize(shape);
    Box needed{{box.origin.end() - rank, box.origin.end()},
               {box.shape.end() - rank, box.shape.end()}};
    for (int axis = 0; axis < rank; ++axis) {
      if (shape[axis] > 1) continue;
      needed.origin[axis] = 0;
      needed.shape[axis] = 1;
    }
    if (value.op().kind() == OperatorKind::pointwise || value.is("sample")) return needed;
    if (pairs_of(value)) {
      return operand < 2 ? footprint_of_pairs(value, operand, shape, box, needed) : needed;
    }
    if (is_matmul(value)) {  // whole rows of the first factor, whole columns of the second
      const auto inner = rank - 1 - operand;
      needed.origin[inner] = 0;
      needed.shape[inner] = shape[inner];
      return needed;
    }
    const std::vector<int> axes = value.integers("axes");
    for (int i = 0; i < axes.size(); ++i) {
      const int axis = axes[i];
      if (value.op().kind() == OperatorKind::sliding && is_slid_over(operand)) {
        needed.shape[axis] += window_of(value)[i].evaluate(graph_.arguments.sizes) - 1;
      } else {
        needed.origin[axis] = 0;
        needed.shape[axis] = shape[axis];
      }
    }
    return needed;
  }

  Tensor view_part(const Value& view, const Box& box) {
    const std::vector<Selection> selections = graph_.index_maps.at(view).select(box);
    for (const Selection& selection : selections) {
      if (graph_.whole.contains(view.operand(selection.operand))) continue;
      if (const auto axis = axis_to_cut(box, selection.index)) return in_halves(view, box, *axis);
    }
    std::vector<Tensor> gathered;
    gathered.reserve(selections.size());
    for (const Selection& selection : selections) {
      gathered.push_back(fetch(view.operand(selection.operand), selection.index));
    }
    return assemble(selections, gathered, held_type(view, Precision::reference), box.shape);
  }

  Tensor fetch(const Value& value, const Mesh& mesh) {
    if (graph_.whole.contains(value)) {
      return gather(graph_.whole.at(value), Extents(mesh.size()), mesh);
    }
    const Box box = bounding_box(mesh);
    return gather(part(value, box), box.origin, mesh);
  }

  Tensor in_halves(const Value& view, const Box& box, int axis) {
    Tensor result(held_type(view, Precision::reference), box.shape);
    Extents place(box.shape.size());
    Box half = box;
    for (const std::int64_t length : {box.shape[axis] / 2, (box.shape[axis] + 1) / 2}) {
      half.shape[axis] = length;
      paste(view_part(view, half), result, place);
      half.origin[axis] += length;
      place[axis] += length;
    }
    return result;
  }

  const Graph& graph_;
  std::map<std::pair<Value, Box>, Tensor> parts_;
};

bool has_footprint(const Value& value) {
  const OperatorKind kind = value.op().kind();
  if (is_matmul(value) || pairs_of(value) || axis_of_whole_lines(value)) return true;
  if (value.is("sample")) return true;
  return kind != OperatorKind::leaf && kind != OperatorKind::transform && !value.is("mend") &&
         !value.is("mend_lcc") && !value.is("coefficients");
}

// Computes whole those chosen values that the root reaches through values that are not chosen.
void materialise(Graph& graph, const std::vector<Value>& order,
                 const std::function<bool(const Value&)>& chosen) {
  std::set<Value> reached{order.back()};
  std::vector<Value> values;
  std::for_each(order.rbegin(), order.rend(), [&](const Value& value) {
    if (!reached.contains(value) || graph.whole.contains(value)) return;
    if (chosen(value)) {
      values.push_back(value);
    } else {
      reached.insert(value.operands().begin(), value.operands().end());
    }
  });
  const auto tensors = evaluate_whole(values, graph.arguments, Precision::reference, graph.whole);
  for (int i = 0; i < values.size(); ++i) graph.whole.emplace(values[i], tensors[i]);
}

// Settles what is computed whole: what has no footprint in boxes, and then what a trial with one
// sample shows to be cheaper so.
Graph prepare(const Value& root, const Arguments& arguments,
              const std::vector<std::int64_t>& indices) {
  const std::vector<Value> order = outer_order({root});
  Graph graph{arguments, {}, {}, {}};
  for (const Value& value : order) {
    graph.shapes.emplace(value, evaluate(value.shape(), arguments.sizes));
    if (value.op().kind() != OperatorKind::view) continue;
    graph.index_maps.emplace(value, IndexMap(value, arguments.sizes));
  }
  const auto count_of = [&](const Value& value) { return element_count(graph.shapes.at(value)); };
  const auto samples = std::ssize(indices);

  materialise(graph, order, [&](const Value& value) {
    return !has_footprint(value) || count_of(value) <= samples ||
           value.depth() < root.depth() - deepest_recursion;
  });
  Sampler trial(graph);
  trial.element(root, indices[samples / 2]);
  std::map<Value, std::int64_t> work = trial.work();
  materialise(graph, order, [&](const Value& value) {
    const bool copies = is_view_or_cast(value);
    return work[value] * samples >= count_of(value) && (!copies || count_of(value) <= most_copied);
  });
  return graph;
}

}  // namespace

Tensor evaluate_at(const Value& root, const Arguments& arguments,
                   const std::vector<std::int64_t>& indices) {
  const std::int64_t count = element_count(evaluate(root.shape(), arguments.sizes));
  for (const std::int64_t index : indices) {
    if (index >= 0 && index < count) continue;
    throw Error(Fault::internal, fmt::format("index {} is outside {} elements", index, count));
  }
  Tensor result(held_type(root, Precision::reference), {std::ssize(indices)});
  if (indices.empty()) return result;
  if (auto items = evaluate_items_at(root, arguments, indices)) return *std::move(items);
  const Graph graph = prepare(root, arguments, indices);
  parallel_for(result.count(), 1, [&](std::int64_t i, std::int64_t) {
    paste(Sampler(graph).element(root, indices[i]).reshaped({1}), result, {i});
  });
  return result;
}

}  // namespace autogpu
