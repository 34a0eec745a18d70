// conv and corr, as correlate(pad(cast(x)), k'), where k' is k flipped or conjugated and laid out
// like x. The data is never transposed, so that padding and casting can fold into its loads.
#include <fmt/format.h>

#include <algorithm>

#include "compiler/front/blocks.hpp"
#include "compiler/front/blocks/border.hpp"
#include "compiler/front/promotion.hpp"
#include "compiler/front/text.hpp"
#include "compiler/ir/build.hpp"

namespace autogpu::front {
namespace {

// The axes of x that slide. The last axes of k pair with them in this order.
std::vector<int> sliding_axes(const Call& call, const Value& x, const Value& k) {
  if (k.rank() == 0) {
    fail(call["k"].span, "the kernel is a scalar",
         "write it as a list, [k], or just multiply by it");
  }
  if (!call.has("axes") && k.rank() > x.rank()) {
    fail(call.span(),
         fmt::format("the kernel has rank {}, but the data has rank {}", k.rank(), x.rank()),
         fmt::format(
             "{} takes the data first; for a bank of kernels, say with axes= which axes slide",
             call.name()));
  }
  std::vector<int> axes = call.axes(x.rank(), k.rank());
  if (axes.empty() || axes.size() > k.rank()) {
    fail(call["axes"].span,
         fmt::format("axes= lists {}, but the kernel has rank {}",
                     counted(axes.size(), "axis", "axes"), k.rank()),
         "the last axes of the kernel slide, one along each of axes=");
  }
  return axes;
}

// k with the result's rank: its last axes where `axes` are, and its others on the last of the rest.
Value laid_out(const Value& k, const std::vector<int>& axes, int rank) {
  std::vector<int> source(rank, -1);
  int unplaced = k.rank() - static_cast<int>(axes.size());
  for (int i = 0; i < axes.size(); ++i) source[axes[i]] = unplaced + i;
  for (int axis = rank - 1; axis >= 0 && unplaced > 0; --axis) {
    if (source[axis] < 0) source[axis] = --unplaced;
  }
  std::vector<int> order;
  Shape shape;
  for (const int axis : source) {
    if (axis >= 0) order.push_back(axis);
    shape.push_back(axis >= 0 ? k.shape()[axis] : 1);
  }
  return ir::reshape(ir::transpose(k, order), shape);
}

Value with_rank(const Value& x, int rank) {
  Shape shape = x.shape();
  shape.insert(shape.begin(), rank - x.rank(), 1);
  return ir::reshape(x, shape);
}

Shape without(const Shape& shape, const std::vector<int>& axes) {
  Shape rest;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) rest.push_back(shape[axis]);
  }
  return rest;
}

// How many samples the window reaches back from its output in `same` mode. corr's tap j meets
// x[i + j - a], so that is a; conv's meets x[i - j + a], so it is K - 1 - a.
Shape reach_back(const Call& call, const Shape& window) {
  const bool flips = call.name() == "conv";
  const Shape given = call.has("anchor") ? call.per_axis("anchor", window.size()) : Shape{};
  Shape reach;
  for (int i = 0; i < window.size(); ++i) {
    if (given.empty()) {
      reach.push_back(floor_div(window[i], 2));  // the same for both default anchors
      continue;
    }
    call.builder().require({both(at_most(0, given[i]), less(given[i], window[i])),
                            fmt::format("the anchor {} is outside a kernel of extent {}",
                                        given[i].text(), window[i].text()),
                            "it is the index of a tap, from 0", call["anchor"].span});
    reach.push_back(flips ? window[i] - 1 - given[i] : given[i]);
  }
  return reach;
}

void require_window_fits(const Call& call, const Shape& data, const Shape& window) {
  for (int i = 0; i < window.size(); ++i) {
    call.builder().require(
        {at_most(window[i], data[i]),
         fmt::format("in valid mode, the kernel {} does not fit in the data {}", to_text(window),
                     to_text(data)),
         fmt::format("{} takes the data first; mode=same and mode=full allow a larger kernel",
                     call.name()),
         call.span()});
  }
}

// x, extended so that every output of the mode has a whole window.
Value extended(const Call& call, const Value& x, const Value& k, const std::vector<int>& axes,
               const Border& border) {
  const std::string mode = call.has("mode") ? call.word("mode", {"same", "valid", "full"}) : "same";
  if (call.has("anchor") && mode != "same") {
    fail(call["anchor"].span, fmt::format("anchor= has no meaning with mode={}", mode),
         "leave it out, or use mode=same");
  }
  Shape data;
  Shape window;
  for (const int axis : axes) {
    data.push_back(x.shape()[axis]);
    window.push_back(k.shape()[axis]);
  }
  if (mode == "valid") {
    require_window_fits(call, data, window);
    return x;
  }
  const Shape reach = reach_back(call, window);
  Shape before(x.rank(), 0);
  Shape after(x.rank(), 0);
  for (int i = 0; i < axes.size(); ++i) {
    before[axes[i]] = mode == "full" ? window[i] - 1 : reach[i];
    after[axes[i]] = mode == "full" ? window[i] - 1 : window[i] - 1 - reach[i];
  }
  return padded(x, before, after, border, call.span());
}

Object sliding_product(const Call& call) {
  const Array data = call.array("x");
  const Array kernel = call.array("k");
  const Border border = border_of(call);
  CommonType type = for_fractions(common_type({data, kernel}));
  if (border.fill && is_complex(border.fill->value.element()))
    type.element = complex_type(type.element);

  std::vector<int> axes = sliding_axes(call, data.value, kernel.value);
  const int rank = std::max(data.value.rank(), kernel.value.rank());
  for (int& axis : axes) axis += rank - data.value.rank();
  const Value x = with_rank(convert(data, type.element), rank);
  Value k = convert(kernel, type.element);
  if (call.name() == "conv") {
    k = flipped(k, last_axes(k.rank(), axes.size()), call.span());
  } else if (is_complex(kernel.value.element())) {
    k = ir::make("conj", {k}, {}, call.span());
  }
  k = laid_out(k, axes, rank);
  require_broadcast(call.builder(), without(x.shape(), axes), without(k.shape(), axes),
                    call.span());

  const Value whole = extended(call, x, k, axes, border);
  std::ranges::sort(axes);
  const Shape ascending(axes.begin(), axes.end());
  return call.builder().simplest(
      {ir::make("correlate", {whole, k}, {{"axes", ascending}}, call.span()), type.weak});
}

}  // namespace

std::vector<Block> sliding_blocks() {
  const std::vector<std::string> parameters{"x", "k", "mode=", "border=", "anchor=", "axes="};
  return {{{"conv", parameters}, sliding_product}, {{"corr", parameters}, sliding_product}};
}

}  // namespace autogpu::front
