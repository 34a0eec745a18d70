#include "autotune/workload.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "compiler/ir/build.hpp"

namespace autogpu {
namespace {

// What the load of a region's data does on the way from memory.
struct Load {
  std::optional<Value> pad;
  ElementType storage;
};

bool adds_leading_axes(const Value& x) {
  if (!x.is("reshape")) return false;
  const Shape& inner = x.operand(0).shape();
  return inner.size() <= x.shape().size() &&
         std::equal(inner.rbegin(), inner.rend(), x.shape().rbegin());
}

Load load_of(const Value& region) {
  std::optional<Value> pad;
  Value x = region.operand(0);
  while (x.is("cast") || adds_leading_axes(x) || (x.is("pad") && !pad)) {
    if (x.is("pad")) pad = x;
    x = Value(x.operand(0));
  }
  return {pad, x.element()};
}

std::string border_of(const std::optional<Value>& pad) {
  if (!pad) return "none";
  if (pad->word("border") != "constant") return pad->word("border");
  Value fill = pad->operand(1);
  while (fill.is("cast")) fill = Value(fill.operand(0));
  return fill.is("constant") && fill.tensor("elements").get(0) == 0.0 ? "zero" : "number";
}

Extents padding(const std::optional<Value>& pad, std::string_view side, int rank,
                const Bindings& sizes) {
  Extents amounts = pad ? evaluate(pad->sizes(side), sizes) : Extents{};
  amounts.insert(amounts.begin(), rank - amounts.size(), 0);
  return amounts;
}

// Whether x is known to hold only this number.
bool is_all(Value x, double number) {
  while (x.is("broadcast") || x.is("reshape") || x.is("transpose")) x = Value(x.operand(0));
  if (!x.is("constant")) return false;
  const Tensor& elements = x.tensor("elements");
  for (std::int64_t i = 0; i < elements.count(); ++i) {
    if (elements.get(i) != number) return false;
  }
  return true;
}

void describe_masks(const Value& lcc, RegionKind& kind) {
  if (lcc.operands().size() < 3) return;
  kind.has_mask = !is_all(lcc.operand(2), 1);
  kind.per_call |= lcc.operand(2).phase() == Phase::call;
  if (lcc.operands().size() < 4) return;
  const Value& selected = lcc.operand(3);
  const bool ignores = selected.is("pad") && border_of(selected) == "zero" && kind.border == "zero";
  if (ignores) kind.border = "ignore";
  kind.has_x_mask = !ignores || !is_all(selected.operand(0), 1);
}

// `fill` serves the borders that are a number.
Value padded(const Value& x, const Workload& workload, double fill) {
  const std::string& border = workload.kind.border;
  if (border == "none") return x;
  Attributes attributes{{"before", Shape(workload.before.begin(), workload.before.end())},
                        {"after", Shape(workload.after.begin(), workload.after.end())},
                        {"border", border}};
  if (border != "zero" && border != "number" && border != "ignore") {
    return ir::make("pad", {x}, attributes);
  }
  attributes["border"] = "constant";
  return ir::make("pad", {x, ir::scalar(x.element(), border == "ignore" ? 0 : fill)}, attributes);
}

std::vector<Value> operands_of(const Workload& workload, const Value& data, const Value& k) {
  const RegionKind& kind = workload.kind;
  const auto ones = [](ElementType type, const Value& like) {
    return ir::make("broadcast", {ir::scalar(type, 1)}, {{"shape", like.shape()}});
  };
  const Value x = ir::cast(data, kind.compute);
  std::vector operands{padded(x, workload, kind.border == "zero" ? 0 : 1), k};
  const bool selects = kind.has_x_mask || kind.border == "ignore";
  if (kind.has_mask || selects) {
    operands.push_back(kind.has_mask ? ir::make("abs", {k}) : ones(k.element(), k));
  }
  if (selects) {  // the pattern of flat areas has one of sevens
    const Value chosen = ir::make("not_equal", {x, ir::scalar(x.element(), 7)});
    operands.push_back(
        padded(kind.has_x_mask ? chosen : ones(ElementType::boolean, x), workload, 1));
  }
  return operands;
}

// The extents of the workload's result.
Extents result_of(const Workload& workload) {
  Extents result = workload.data;
  for (std::size_t axis = 0; axis < result.size(); ++axis) {
    result[axis] += workload.before[axis] + workload.after[axis];
    result[axis] = workload.kind.axes[axis] == 's' ? result[axis] - workload.kernel[axis] + 1
                                                   : std::max(result[axis], workload.kernel[axis]);
  }
  return result;
}

}  // namespace

RegionKind kind_of(const Value& region) {
  const Value& x = region.operand(0);
  const Value& k = region.operand(1);
  std::string axes;
  for (int axis = 0; axis < region.rank(); ++axis) {
    axes += k.shape()[axis] == Size(1) ? 'b' : x.shape()[axis] == Size(1) ? 'k' : 'p';
  }
  for (const int axis : region.integers("axes")) axes[axis] = 's';
  const Load load = load_of(region);
  RegionKind kind{region.element(),         load.storage,    axes, border_of(load.pad),
                  k.phase() == Phase::call, region.is("lcc")};
  describe_masks(region, kind);
  return kind;
}

std::string to_text(const RegionKind& kind) {
  return fmt::format("{} {} x={} axes={} border={} kernel={}{}{}",
                     kind.is_lcc ? "lcc" : "correlate", name_of(kind.compute),
                     name_of(kind.storage), kind.axes, kind.border,
                     kind.per_call ? "input" : "setup", kind.has_mask ? " mask" : "",
                     kind.has_x_mask ? " x_mask" : "");
}

Shape window_of(const Value& region) {
  Shape window;
  for (const int axis : region.integers("axes")) window.push_back(region.operand(1).shape()[axis]);
  return window;
}

Workload workload_of(const Value& region, const Bindings& sizes) {
  const Load load = load_of(region);
  Workload workload{kind_of(region), evaluate(region.operand(0).shape(), sizes),
                    padding(load.pad, "before", region.rank(), sizes),
                    padding(load.pad, "after", region.rank(), sizes),
                    evaluate(region.operand(1).shape(), sizes)};
  for (int axis = 0; axis < region.rank(); ++axis) {
    workload.data[axis] -= workload.before[axis] + workload.after[axis];
  }
  return workload;
}

SmallProgram small_program(const Workload& workload) {
  const RegionKind& kind = workload.kind;
  Program program{.name = "region"};
  Bindings sizes;
  const auto open = [&](const std::string& name, std::int64_t extent) {
    if (sizes.emplace(name, extent).second) program.sizes.push_back(name);
    return Size::symbol(name);
  };
  Shape data;
  Shape kernel;
  Shape sliding;
  for (int axis = 0; axis < std::ssize(kind.axes); ++axis) {
    const char role = kind.axes[axis];
    const std::int64_t n = workload.data[axis];
    const std::int64_t k = workload.kernel[axis];
    const bool paired = role == 'p' && n == k;
    data.push_back(role == 'k' ? 1 : open(fmt::format("N{}", axis), n));
    kernel.push_back(role == 's' || role == 'b' ? k
                     : paired                   ? data.back()
                                                : open(fmt::format("K{}", axis), k));
    if (role == 's') sliding.emplace_back(axis);
  }
  const Value x = ir::input("data", {kind.storage, data});
  const ArrayType taps{kind.is_lcc ? ElementType::f64 : kind.compute, kernel};
  const Value k = kind.per_call ? ir::input("kernel", taps) : ir::setup("kernel", taps);
  const Value region =
      ir::make(kind.is_lcc ? "lcc" : "correlate", operands_of(workload, x, k), {{"axes", sliding}});
  program.inputs.push_back({"data", x});
  (kind.per_call ? program.inputs : program.setups).push_back({"kernel", k});
  program.outputs.push_back({"out", region});
  return {program, region, sizes};
}

Workload shrunk(Workload workload) {
  constexpr std::int64_t most_outputs = 1 << 16;
  const std::int64_t most_products = workload.kind.is_lcc ? 1 << 25 : 1 << 26;
  const std::string& roles = workload.kind.axes;
  std::int64_t taps = 1;
  for (std::size_t axis = 0; axis < roles.size(); ++axis) {
    std::int64_t& extent = workload.data[axis];
    if (roles[axis] == 's') taps *= workload.kernel[axis];
    if (roles[axis] == 'b') extent = std::min<std::int64_t>(extent, 2);
    if (roles[axis] == 's' && extent % 2 == 0) ++extent;
  }
  // Take a third off the longest axis each time, leaving the data's extent odd.
  for (Extents result = result_of(workload);
       element_count(result) > std::min(most_outputs, most_products / taps);
       result = result_of(workload)) {
    for (std::size_t axis = 0; axis < roles.size(); ++axis) {
      if (roles[axis] != 's') result[axis] = 0;
      result[axis] = std::min(result[axis], workload.data[axis]);
    }
    const auto longest = std::max_element(result.begin(), result.end());
    if (*longest < 6) break;
    workload.data[longest - result.begin()] -= *longest / 6 * 2;
  }
  return workload;
}

}  // namespace autogpu
