#include "runtime/cpu/sliding.hpp"

#include <algorithm>
#include <string>

#include "codegen/source.hpp"

namespace autogpu::cpu {
namespace {

// Calls `visit` with the pointer in its real type.
template <typename Visitor>
void with_elements(ElementType type, const void* array, const Visitor& visit) {
  using enum ElementType;
  if (type == boolean || type == u8) visit(static_cast<const std::uint8_t*>(array));
  if (type == i8) visit(static_cast<const std::int8_t*>(array));
  if (type == u16) visit(static_cast<const std::uint16_t*>(array));
  if (type == i16) visit(static_cast<const std::int16_t*>(array));
  if (type == u32) visit(static_cast<const std::uint32_t*>(array));
  if (type == i32) visit(static_cast<const std::int32_t*>(array));
  if (type == i64) visit(static_cast<const std::int64_t*>(array));
  if (type == f16) visit(static_cast<const _Float16*>(array));
  if (type == f32) visit(static_cast<const float*>(array));
  if (type == f64) visit(static_cast<const double*>(array));
}

std::int64_t stride_of(const Extents& shape, int axis) {
  return shape[axis] == 1 ? 0 : element_count({shape.begin() + axis + 1, shape.end()});
}

// A short last axis, such as colour, would leave most lanes idle.
std::vector<int> widened(std::vector<int> axes, const Extents& result, const Extents& kernel) {
  for (int axis = static_cast<int>(result.size()) - 1; axis >= 0 && axes.size() < 3; --axis) {
    const bool is_long = result[axis] >= (axes.empty() || axis > axes.back() ? most_lanes : 2);
    if (kernel[axis] == 1 && is_long && std::ranges::count(axes, axis) == 0) {
      axes.insert(std::ranges::upper_bound(axes, axis), axis);
    }
  }
  return axes;
}

}  // namespace

std::optional<Sliding> Sliding::of(const Value& product, const Value& x, const Value& k, Axes axes,
                                   const Bindings& sizes) {
  const Extents result = evaluate(product.shape(), sizes);
  const Extents kernel = evaluate(k.shape(), sizes);
  std::vector<int> looped = product.integers("axes");
  if (axes == Axes::widened) looped = widened(looped, result, kernel);
  const Source source = source_of_tiles(x, looped);
  if (looped.size() > 3 || is_complex(x.element()) || is_complex(source.stored.element())) {
    return std::nullopt;
  }

  Sliding sliding(source.stored, k);
  sliding.converts_ = source.stored.element() != x.element();
  const std::string border = source.border == "zero" ? "constant" : source.border;
  if (source.fill) sliding.fill_ = source.fill->tensor("elements").get(0).real();

  const Extents data = evaluate(source.shape, sizes);
  for (int axis = x.rank() - 1, slot = 2; axis >= 0; --axis) {
    Axis& own = std::ranges::count(looped, axis) > 0 ? sliding.axes_[slot--]
                                                     : sliding.batch_.emplace_back();
    own = {.outputs = result[axis],
           .taps = kernel[axis],
           .samples = data[axis],
           .padded = source.padded[axis].evaluate(sizes),
           .before = source.before[axis].evaluate(sizes),
           .border = {border, data[axis]},
           .data = stride_of(data, axis),
           .kernel = stride_of(kernel, axis),
           .result = stride_of(result, axis)};
  }
  for (int slot = 0; slot < 3; ++slot) {
    sliding.window_[slot] = sliding.axes_[slot].taps;
    sliding.outputs_[slot] = sliding.axes_[slot].outputs;
  }
  return sliding;
}

std::int64_t Sliding::items() const {
  std::int64_t count = 1;
  for (const Axis& axis : batch_) count *= axis.outputs;
  return count;
}

std::int64_t Sliding::kernels() const {
  std::int64_t count = 1;
  for (const Axis& axis : batch_) count *= axis.taps;
  return count;
}

Triple Sliding::reach(const Triple& outputs) const {
  return {outputs[0] + window_[0] - 1, outputs[1] + window_[1] - 1, outputs[2] + window_[2] - 1};
}

std::int64_t Sliding::count_pieces(const Triple& step) const {
  std::int64_t count = items();
  for (int slot = 0; slot < 3; ++slot) count *= pieces(outputs_[slot], step[slot]);
  return count;
}

Piece Sliding::piece(std::int64_t number, const Triple& step) const {
  Piece piece;
  for (int slot = 2; slot >= 0; --slot) {
    const std::int64_t count = pieces(outputs_[slot], step[slot]);
    piece.origin[slot] = number % count * step[slot];
    piece.extents[slot] = std::min(step[slot], outputs_[slot] - piece.origin[slot]);
    piece.result += piece.origin[slot] * axes_[slot].result;
    number /= count;
  }
  std::int64_t kernels = 1;
  for (const Axis& axis : batch_) {
    const std::int64_t index = number % axis.outputs;
    piece.data += index * axis.data;
    piece.kernel += index % axis.taps * kernels;
    piece.result += index * axis.result;
    kernels *= axis.taps;
    number /= axis.outputs;
  }
  return piece;
}

std::optional<Box> Sliding::stored_box() const {
  Box box({axes_[0].samples, axes_[1].samples, axes_[2].samples});
  box.pitch = box.extents[2];
  const Triple strides{box.row(1, 0), box.pitch, 1};
  for (int slot = 0; slot < 3; ++slot) {
    if (box.extents[slot] > 1 && axes_[slot].data != strides[slot]) return std::nullopt;
  }
  return converts_ ? std::nullopt : std::optional(box);
}

std::array<Piece, 3> Sliding::split(const Piece& piece) const {
  // Along an axis, the first of the piece's outputs that meets no padding, and how many do.
  const auto inside = [&](int slot) {
    const Axis& axis = axes_[slot];
    const std::int64_t start = axis.before - piece.origin[slot];
    const std::int64_t first = std::clamp<std::int64_t>(start, 0, piece.extents[slot]);
    const std::int64_t end = std::min(start + axis.samples - axis.taps + 1, piece.extents[slot]);
    return std::pair(first, std::max<std::int64_t>(end - first, 0));
  };
  const auto columns = [&](std::int64_t first, std::int64_t count) {
    Piece part = piece;
    part.origin[2] += first;
    part.result += first * axes_[2].result;
    part.extents[2] = count;
    return part;
  };
  if (inside(0).second < piece.extents[0] || inside(1).second < piece.extents[1]) return {piece};
  const auto [left, count] = inside(2);
  const std::int64_t middle = count / most_lanes * most_lanes;
  return {columns(0, left), columns(left, middle),
          columns(left + middle, piece.extents[2] - left - middle)};
}

std::int64_t Sliding::offset_of(const Piece& middle) const {
  std::int64_t offset = middle.data;
  for (int slot = 0; slot < 3; ++slot) {
    offset += (middle.origin[slot] - axes_[slot].before) * axes_[slot].data;
  }
  return offset;
}

std::optional<std::int64_t> Sliding::fold(const Axis& axis, std::int64_t place) {
  const std::int64_t i = axis.border.fold(std::min(place, axis.padded - 1) - axis.before);
  return i == operators::BorderedAxis::no_sample ? std::nullopt : std::optional(i);
}

template <typename Stored, typename T>
void Sliding::load_row(const Stored* row, std::int64_t first, std::int64_t count, T* out) const {
  const Axis& axis = axes_[2];
  const auto within_row = [&](std::int64_t place) {
    return std::clamp<std::int64_t>(place - first, 0, count);
  };
  const auto load_border = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t x = begin; x < end; ++x) {
      const std::optional<std::int64_t> i = fold(axis, first + x);
      out[x] = i ? static_cast<T>(row[*i * axis.data]) : static_cast<T>(fill_);
    }
  };
  const std::int64_t begin = within_row(axis.before);
  const std::int64_t end = within_row(axis.before + axis.samples);
  const std::int64_t known = std::min(count, within_row(axis.padded) + 1);
  const std::int64_t shift = first - axis.before;

  load_border(0, begin);
  if (axis.data != 1) {
    for (auto x = begin; x < end; ++x) out[x] = static_cast<T>(row[(x + shift) * axis.data]);
  } else if (begin < end) {
    std::copy(row + (begin + shift), row + (end + shift), out + begin);
  }
  load_border(end, known);
  std::fill(out + known, out + count, out[known - 1]);
}

template <typename T>
void Sliding::load(const void* stored, const Piece& piece, const Triple& extents, const Box& box,
                   T* buffer) const {
  with_elements(stored_.element(), stored, [&](const auto* samples) {
    for_each_row(extents, [&](std::int64_t z, std::int64_t y) {
      const std::optional<std::int64_t> plane = fold(axes_[0], piece.origin[0] + z);
      const std::optional<std::int64_t> row = fold(axes_[1], piece.origin[1] + y);
      T* const out = buffer + box.row(z, y);
      if (plane && row) {
        load_row(samples + piece.data + *plane * axes_[0].data + *row * axes_[1].data,
                 piece.origin[2], extents[2], out);
      } else {
        std::fill_n(out, extents[2], static_cast<T>(fill_));
      }
    });
  });
}

template <typename T>
std::vector<Tap<T>> Sliding::taps(const T* kernels, std::int64_t number, const Box& box) const {
  for (const Axis& axis : batch_) {
    kernels += number % axis.taps * axis.kernel;
    number /= axis.taps;
  }
  std::vector<Tap<T>> taps;
  taps.reserve(volume(window_));
  for_each_row(window_, [&](std::int64_t z, std::int64_t y) {
    const T* const row = kernels + z * axes_[0].kernel + y * axes_[1].kernel;
    for (std::int64_t x = 0; x < window_[2]; ++x) {
      taps.push_back({box.row(z, y) + x, row[x * axes_[2].kernel]});
    }
  });
  return taps;
}

template void Sliding::load(const void*, const Piece&, const Triple&, const Box&, float*) const;
template void Sliding::load(const void*, const Piece&, const Triple&, const Box&, double*) const;
template std::vector<Tap<float>> Sliding::taps(const float*, std::int64_t, const Box&) const;
template std::vector<Tap<double>> Sliding::taps(const double*, std::int64_t, const Box&) const;

}  // namespace autogpu::cpu
