// fft, ifft, rfft and irfft: one transform of the IR for each axis.
#include <fmt/format.h>

#include "compiler/front/blocks.hpp"
#include "compiler/front/blocks/border.hpp"
#include "compiler/front/promotion.hpp"
#include "compiler/front/text.hpp"
#include "compiler/ir/build.hpp"

namespace autogpu::front {
namespace {

std::vector<int> transformed_axes(const Call& call, std::size_t rank) {
  if (rank == 0) {
    fail(call["x"].span, fmt::format("'{}' needs an axis, and a scalar has none", call.name()),
         "write it as a list, [x]");
  }
  const std::size_t listed = call.has("size") ? call.sizes("size").size() : 1;
  if (listed > rank) {
    fail(call["size"].span,
         fmt::format("size= has {} numbers, but the array has rank {}", listed, rank),
         "give one for each of the last axes");
  }
  std::vector<int> axes = call.axes(rank, listed);
  if (axes.empty()) {
    fail(call[call.has("axes") ? "axes" : "size"].span, "no axis is listed",
         "leave the list out to transform the last axis");
  }
  return axes;
}

// The lengths of the transforms.
Shape lengths_of(const Call& call, const Shape& shape, const std::vector<int>& axes) {
  if (call.has("size")) {
    Shape lengths = call.per_axis("size", axes.size());
    for (const Size& length : lengths) {
      call.builder().require({less(0, length),
                              fmt::format("a transform cannot have the size {}", length.text()),
                              "size= is at least 1", call["size"].span});
    }
    return lengths;
  }
  Shape lengths;
  for (const int axis : axes) lengths.push_back(shape[axis]);
  if (call.name() == "irfft") {
    lengths.back() = 2 * (lengths.back() - 1);
    call.builder().require({less(0, lengths.back()), "irfft of one bin would give no samples",
                            "m bins give 2 * (m - 1) samples, unless size= says otherwise",
                            call["x"].span});
  }
  return lengths;
}

// Cut, or extended with zeros.
Value resized(Value x, int axis, const Size& extent, const Span& span) {
  const Shape zeros(x.rank(), 0);
  Shape shape = x.shape();
  Shape after = zeros;
  after[axis] = greater(extent - shape[axis], 0);
  shape[axis] = extent;
  x = padded(x, zeros, after, {"constant", Array{ir::scalar(x.element(), 0, span)}}, span);
  if (x.shape() == shape) return x;
  return ir::make("slice", {x}, {{"start", zeros}, {"step", Shape(x.rank(), 1)}, {"count", shape}},
                  span);
}

Value transformed(const Call& call, const Value& x, int axis, const Size& size, ElementType type) {
  const Size bins = floor_div(size, 2) + 1;
  return ir::make("dft", {resized(x, axis, is_complex(type) ? size : bins, call.span())},
                  {{"axes", Shape{axis}},
                   {"size", Shape{size}},
                   {"count", Shape{is_complex(x.element()) ? size : bins}},
                   {"sign", Shape{call.name().starts_with('i') ? 1 : -1}},
                   {"type", std::string(name_of(type))}},
                  call.span());
}

// The last of the axes is the real one, so rfft starts with it and irfft ends with it.
Object transform(const Call& call) {
  const Array x = call.array("x");
  const std::vector<int> axes = transformed_axes(call, x.value.rank());
  const Shape lengths = lengths_of(call, x.value.shape(), axes);
  const CommonType type = for_fractions(common_type({x}));
  const ElementType complex = complex_type(type.element);
  if (call.name() == "rfft" && is_complex(type.element)) {
    fail(call["x"].span, "'rfft' does not take complex numbers", "use fft, or take the real part");
  }
  const bool ends_real = call.name() == "irfft";
  Value y = convert(x, call.name() == "rfft" ? type.element : complex);
  for (std::size_t done = 0; done < axes.size(); ++done) {
    const std::size_t i = ends_real ? done : axes.size() - 1 - done;
    const bool is_real = ends_real && i + 1 == axes.size();
    y = transformed(call, y, axes[i], lengths[i], is_real ? real_type(complex) : complex);
  }
  return call.builder().simplest({y, type.weak});
}

}  // namespace

std::vector<Block> fourier_blocks() {
  std::vector<Block> blocks;
  for (const char* name : {"fft", "ifft", "rfft", "irfft"}) {
    blocks.push_back({{name, {"x", "size=", "axes="}}, transform});
  }
  return blocks;
}

}  // namespace autogpu::front
