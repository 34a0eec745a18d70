// The views. Their index maps are printed into kernels, so each says no more than it must.
#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <set>
#include <span>

#include "compiler/operators/operators.hpp"

namespace autogpu::operators {
namespace {

class Pad final : public View {
 public:
  [[nodiscard]] std::string_view name() const override { return "pad"; }

  [[nodiscard]] ArrayType infer(const std::vector<Value>& operands,
                                const Attributes& attributes) const override {
    const AttributeReader reader(attributes, {"before", "after", "border"});
    const std::string& border = reader.word("border");
    expect_border(border);
    const int count = border == "constant" ? 2 : 1;
    expect_operands(operands, count, count);
    if (count == 2 && operands[1].rank() != 0) refuse("the fill must be a scalar");

    Shape shape = operands[0].shape();
    for (const std::string_view side : {"before", "after"}) {
      const Shape& widths = reader.sizes(side, shape.size());
      for (int axis = 0; axis < shape.size(); ++axis) {
        expect(at_most(0, widths[axis]), "a width is negative");
        shape[axis] = shape[axis] + widths[axis];
      }
    }
    return {common_type(operands), shape};
  }

  [[nodiscard]] std::vector<Read> reads(const Value& view, const Shape& index) const override {
    const std::string& border = view.word("border");
    Read inside{1, 0, index};
    for (int axis = 0; axis < view.rank(); ++axis) {
      const Size& before = view.sizes("before")[axis];
      const Size& after = view.sizes("after")[axis];
      if (before == 0 && after == 0) continue;
      const Size& extent = view.operand(0).shape()[axis];
      const Size i = index[axis] - before;
      if (border != "constant" && border != "nearest") {
        inside.index[axis] = fold(border, i, extent);
        continue;
      }
      const Size raised = before == 0 ? i : greater(i, 0);
      inside.index[axis] = after == 0 ? raised : lesser(raised, extent - 1);
      if (border == "nearest") continue;
      if (before != 0) inside.condition = both(inside.condition, at_most(0, i));
      if (after != 0) inside.condition = both(inside.condition, less(i, extent));
    }
    if (inside.condition == 1) return {inside};
    return {inside, {1, 1, {}}};
  }

 private:
  static Size fold(std::string_view border, const Size& i, const Size& extent) {
    if (border == "wrap") return floor_mod(i, extent);
    // Within a period, a place and its mirror image add up to `mirror`.
    const bool repeats_edge = border == "symmetric";
    const Size mirror = 2 * extent - (repeats_edge ? 1 : 2);
    const Size place = floor_mod(i, repeats_edge ? 2 * extent : greater(mirror, 1));
    return lesser(place, mirror - place);
  }
};

class Slice final : public View {
 public:
  [[nodiscard]] std::string_view name() const override { return "slice"; }

  [[nodiscard]] ArrayType infer(const std::vector<Value>& operands,
                                const Attributes& attributes) const override {
    expect_operands(operands, 1, 1);
    const Shape& shape = operands[0].shape();
    const AttributeReader reader(attributes, {"start", "step", "count"});
    const Shape& start = reader.sizes("start", shape.size());
    const Shape& step = reader.sizes("step", shape.size());
    const Shape& count = reader.sizes("count", shape.size());
    for (int axis = 0; axis < shape.size(); ++axis) {
      expect(less(0, count[axis]), "nothing is selected");
      for (const Size& end : {start[axis], start[axis] + (count[axis] - 1) * step[axis]}) {
        expect(both(at_most(0, end), less(end, shape[axis])), "reaches outside the array");
      }
    }
    return {operands[0].element(), count};
  }

  [[nodiscard]] std::vector<Read> reads(const Value& view, const Shape& index) const override {
    Shape source = view.sizes("start");
    for (int axis = 0; axis < view.rank(); ++axis) {
      source[axis] = source[axis] + index[axis] * view.sizes("step")[axis];
    }
    return {{1, 0, source}};
  }
};

class Transpose final : public View {
 public:
  [[nodiscard]] std::string_view name() const override { return "transpose"; }

  [[nodiscard]] ArrayType infer(const std::vector<Value>& operands,
                                const Attributes& attributes) const override {
    expect_operands(operands, 1, 1);
    const Value& x = operands[0];
    const auto order =
        AttributeReader(attributes, {"order"}).integers("order", x.rank(), x.rank() - 1);
    if (std::set(order.begin(), order.end()).size() != order.size()) refuse("an axis is repeated");
    Shape shape;
    for (const int axis : order) shape.push_back(x.shape()[axis]);
    return {x.element(), shape};
  }

  [[nodiscard]] std::vector<Read> reads(const Value& view, const Shape& index) const override {
    const std::vector<int> order = view.integers("order");
    Shape source = index;
    for (int axis = 0; axis < view.rank(); ++axis) source[order[axis]] = index[axis];
    return {{1, 0, source}};
  }
};

class Reshape final : public View {
 public:
  [[nodiscard]] std::string_view name() const override { return "reshape"; }

  [[nodiscard]] ArrayType infer(const std::vector<Value>& operands,
                                const Attributes& attributes) const override {
    expect_operands(operands, 1, 1);
    const Value& x = operands[0];
    const Shape shape = AttributeReader(attributes, {"shape"}).sizes("shape");
    if (equal(product(shape), product(x.shape())) == 0) {
      refuse(fmt::format("{} and {} differ in their number of elements", to_text(x.shape()),
                         to_text(shape)));
    }
    return {x.element(), shape};
  }

  // Axes are split and merged only within groups that hold the same elements on both sides.
  [[nodiscard]] std::vector<Read> reads(const Value& view, const Shape& index) const override {
    const Shape& source_shape = view.operand(0).shape();
    Shape source(source_shape.size());
    std::vector<int> from = long_axes(source_shape);
    std::vector<int> to = long_axes(view.shape());
    while (!from.empty() && !to.empty() && source_shape[from.back()] == view.shape()[to.back()]) {
      source[from.back()] = index[to.back()];
      from.pop_back();
      to.pop_back();
    }
    while (!from.empty() && !to.empty()) {
      const auto [sources, targets] = first_group(source_shape, from, view.shape(), to);
      Size flat = 0;
      for (int i = 0; i < targets; ++i) flat = flat * view.shape()[to[i]] + index[to[i]];
      for (int i = sources - 1; i > 0; --i) {
        source[from[i]] = floor_mod(flat, source_shape[from[i]]);
        flat = floor_div(flat, source_shape[from[i]]);
      }
      source[from[0]] = flat;
      from.erase(from.begin(), from.begin() + sources);
      to.erase(to.begin(), to.begin() + targets);
    }
    return {{1, 0, source}};
  }

  // Shares the elements instead of copying them.
  [[nodiscard]] Tensor compute(const Evaluation& evaluation) const override {
    return evaluation.operands[0].reshaped(evaluation.shape);
  }

 private:
  // How many leading axes of each side make equal products; all of them if none is seen to.
  static std::pair<int, int> first_group(const Shape& a, const std::vector<int>& a_axes,
                                         const Shape& b, const std::vector<int>& b_axes) {
    Size a_product = 1;
    for (int i = 0; i < a_axes.size(); ++i) {
      a_product = a_product * a[a_axes[i]];
      Size b_product = 1;
      for (int j = 0; j < b_axes.size(); ++j) {
        b_product = b_product * b[b_axes[j]];
        if (a_product == b_product) return {i + 1, j + 1};
      }
    }
    return {a_axes.size(), b_axes.size()};
  }
};

class Broadcast final : public View {
 public:
  [[nodiscard]] std::string_view name() const override { return "broadcast"; }

  [[nodiscard]] ArrayType infer(const std::vector<Value>& operands,
                                const Attributes& attributes) const override {
    expect_operands(operands, 1, 1);
    const Shape& source = operands[0].shape();
    const Shape shape = AttributeReader(attributes, {"shape"}).sizes("shape");
    const auto fits = [](const Size& from, const Size& to) {
      return either(equal(from, 1), equal(from, to)) != 0;
    };
    if (source.size() > shape.size() ||
        !std::equal(source.rbegin(), source.rend(), shape.rbegin(), fits)) {
      refuse(fmt::format("{} does not fit {}", to_text(source), to_text(shape)));
    }
    return {operands[0].element(), shape};
  }

  [[nodiscard]] std::vector<Read> reads(const Value& view, const Shape& index) const override {
    return {{1, 0, broadcast_index(index, view.shape(), view.operand(0).shape())}};
  }
};

class Concat final : public View {
 public:
  [[nodiscard]] std::string_view name() const override { return "concat"; }

  [[nodiscard]] ArrayType infer(const std::vector<Value>& operands,
                                const Attributes& attributes) const override {
    expect_operands(operands, 1, std::numeric_limits<int>::max());
    Shape shape = operands[0].shape();
    const int rank = operands[0].rank();
    const int joined = AttributeReader(attributes, {"axis"}).integers("axis", 1, rank - 1)[0];
    for (const Value& part : std::span(operands).subspan(1)) {
      if (part.rank() != rank) refuse("the operands differ in rank");
      for (int axis = 0; axis < rank; ++axis) {
        const Size& extent = part.shape()[axis];
        if (axis == joined) {
          shape[axis] = shape[axis] + extent;
          continue;
        }
        expect(equal(shape[axis], extent), "the operands differ along another axis");
        if (extent.constant()) shape[axis] = extent;
      }
    }
    return {common_type(operands), shape};
  }

  [[nodiscard]] std::vector<Read> reads(const Value& view, const Shape& index) const override {
    const int axis = view.integer("axis");
    std::vector<Read> parts;
    Size i = index[axis];
    for (int part = 0; part < view.operands().size(); ++part) {
      const Size& extent = view.operand(part).shape()[axis];
      const bool last = part + 1 == view.operands().size();
      const Size raised = part == 0 ? i : greater(i, 0);
      Read& read = parts.emplace_back(last ? 1 : less(i, extent), part, index);
      read.index[axis] = last ? raised : lesser(raised, extent - 1);
      i = i - extent;
    }
    return parts;
  }
};

class Tiles final : public View {
 public:
  [[nodiscard]] std::string_view name() const override { return "tiles"; }

  [[nodiscard]] ArrayType infer(const std::vector<Value>& operands,
                                const Attributes& attributes) const override {
    expect_operands(operands, 1, 1);
    const AttributeReader reader(attributes, {"axes", "size", "step", "count"});
    const std::vector<int> axes = reader.axes(operands[0].rank());
    Shape shape = operands[0].shape();
    for (int i = 0; i < axes.size(); ++i) {
      expect(less(0, reader.sizes("step", axes.size())[i]), "a step is under 1");
      shape[axes[i]] = reader.sizes("count", axes.size())[i];
      shape.push_back(reader.sizes("size", axes.size())[i]);
    }
    return {operands[0].element(), shape};
  }

  [[nodiscard]] std::vector<Read> reads(const Value& view, const Shape& index) const override {
    const Value& x = view.operand(0);
    const std::vector<int> axes = view.integers("axes");
    Read read{1, 0, Shape(index.begin(), index.begin() + x.rank())};
    for (int i = 0; i < axes.size(); ++i) {
      const Size& extent = x.shape()[axes[i]];
      const Size& step = view.sizes("step")[i];
      const Size& count = view.sizes("count")[i];
      Size& place = read.index[axes[i]];
      place = (count == 1 ? 0 : place * step) + index[x.rank() + i];
      const Size room = extent - view.sizes("size")[i];
      if (count == floor_div(room, step) + 1 || at_most((count - 1) * step, room) == 1) continue;
      read.condition = both(read.condition, less(place, extent));
      place = lesser(place, extent - 1);
    }
    return {read};
  }
};

class Stitch final : public View {
 public:
  [[nodiscard]] std::string_view name() const override { return "stitch"; }

  [[nodiscard]] ArrayType infer(const std::vector<Value>& operands,
                                const Attributes& attributes) const override {
    expect_operands(operands, 1, 1);
    const Shape& tiles = operands[0].shape();
    const AttributeReader reader(attributes, {"axes", "step", "length"});
    const int rank = operands[0].rank() - static_cast<int>(reader.sizes("axes").size());
    const std::vector<int> axes = reader.axes(rank);
    Shape shape(tiles.begin(), tiles.begin() + rank);
    for (int i = 0; i < axes.size(); ++i) {
      const Size& step = reader.sizes("step", axes.size())[i];
      shape[axes[i]] = reader.sizes("length", axes.size())[i];
      expect(both(less(0, step), at_most(step, tiles[rank + i])), "a step does not fit the tile");
      expect(at_most(shape[axes[i]], tiles[axes[i]] * step), "the tiles do not reach the length");
    }
    return {operands[0].element(), shape};
  }

  [[nodiscard]] std::vector<Read> reads(const Value& view, const Shape& index) const override {
    const std::vector<int> axes = view.integers("axes");
    Shape source = index;
    for (int i = 0; i < axes.size(); ++i) {
      const Size& step = view.sizes("step")[i];
      source[axes[i]] = floor_div(index[axes[i]], step);
      source.push_back(floor_mod(index[axes[i]], step));
    }
    return {{1, 0, source}};
  }
};

}  // namespace

void add_views(Table& table) {
  table.push_back(std::make_unique<Pad>());
  table.push_back(std::make_unique<Slice>());
  table.push_back(std::make_unique<Transpose>());
  table.push_back(std::make_unique<Reshape>());
  table.push_back(std::make_unique<Broadcast>());
  table.push_back(std::make_unique<Concat>());
  table.push_back(std::make_unique<Tiles>());
  table.push_back(std::make_unique<Stitch>());
}

}  // namespace autogpu::operators
