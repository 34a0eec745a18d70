// Where the samples, taps and outputs of a sliding operator lie in memory.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/ir/value.hpp"
#include "compiler/operators/stencils.hpp"
#include "runtime/cpu/box.hpp"
#include "runtime/cpu/simd.hpp"

namespace autogpu::cpu {

// A box of outputs within one item of the batch.
struct Piece {
  std::int64_t data = 0;    // the item's offset in the stored samples
  std::int64_t kernel = 0;  // the number of its kernel
  std::int64_t result = 0;  // the offset of the piece's first output
  Triple origin{};
  Triple extents{};
};

// Up to three axes are those of the loops, and the others are a batch. Padding and conversion
// happen as a piece is loaded.
class Sliding {
 public:
  enum class Axes : std::uint8_t {
    sliding,  // only those along which the window slides
    widened,  // and others that share a kernel, as if the window had extent 1 there
  };

  // For `product`, which has the attribute `axes`, of the samples `x` and the kernel `k`. Gives
  // nothing for complex numbers, or more than three sliding axes.
  static std::optional<Sliding> of(const Value& product, const Value& x, const Value& k, Axes axes,
                                   const Bindings& sizes);

  [[nodiscard]] const Value& stored() const { return stored_; }
  [[nodiscard]] const Value& kernel() const { return kernel_; }
  [[nodiscard]] const Triple& window() const { return window_; }
  [[nodiscard]] const Triple& outputs() const { return outputs_; }  // of an item
  [[nodiscard]] std::int64_t items() const;
  [[nodiscard]] std::int64_t kernels() const;

  // The samples that so many outputs need.
  [[nodiscard]] Triple reach(const Triple& outputs) const;

  // The results, cut into pieces that start `step` apart.
  [[nodiscard]] std::int64_t count_pieces(const Triple& step) const;
  [[nodiscard]] Piece piece(std::int64_t number, const Triple& step) const;

  // Fills `extents` of the box from the piece's first sample on. Past the padding, the last sample
  // repeats: no output depends on it, and it adds nothing new to a tile.
  template <typename T>
  void load(const void* stored, const Piece& piece, const Triple& extents, const Box& box,
            T* buffer) const;

  // How an item lies in memory, if that is as in a box and needs no conversion.
  [[nodiscard]] std::optional<Box> stored_box() const;
  // Cuts a piece's columns in three, of which any may be empty. Those in the middle are whole
  // vectors, and their windows hold no padding.
  [[nodiscard]] std::array<Piece, 3> split(const Piece& piece) const;
  // That of the first sample of such a middle.
  [[nodiscard]] std::int64_t offset_of(const Piece& middle) const;

  // One kernel, with the offsets that its window has in the box.
  template <typename T>
  [[nodiscard]] std::vector<Tap<T>> taps(const T* kernels, std::int64_t number,
                                         const Box& box) const;

  // Has `compute(row)` write a row of the piece's outputs, in `spare` if they are not adjacent.
  template <typename T, typename Compute>
  void write_row(T* result, const Piece& piece, std::int64_t z, std::int64_t y, T* spare,
                 const Compute& compute) const {
    T* const first = result + piece.result + z * axes_[0].result + y * axes_[1].result;
    const std::int64_t stride = axes_[2].result;
    compute(stride == 1 ? first : spare);
    for (std::int64_t x = 0; stride != 1 && x < piece.extents[2]; ++x) first[x * stride] = spare[x];
  }

 private:
  struct Axis {
    std::int64_t outputs = 1;
    std::int64_t taps = 1;
    std::int64_t samples = 1;  // that are stored
    std::int64_t padded = 1;
    std::int64_t before = 0;
    operators::BorderedAxis border{"constant", 1};
    // Strides, which are 0 where an operand is broadcast:
    std::int64_t data = 0;
    std::int64_t kernel = 0;
    std::int64_t result = 1;
  };

  Sliding(Value stored, Value kernel) : stored_(std::move(stored)), kernel_(std::move(kernel)) {}

  // The stored sample at a place in the padded array; nothing for the constant.
  [[nodiscard]] static std::optional<std::int64_t> fold(const Axis& axis, std::int64_t place);

  template <typename Stored, typename T>
  void load_row(const Stored* row, std::int64_t first, std::int64_t count, T* out) const;

  Value stored_;
  Value kernel_;
  bool converts_ = false;
  double fill_ = 0;
  std::array<Axis, 3> axes_;
  std::vector<Axis> batch_;  // the last axis first
  Triple window_{};
  Triple outputs_{};
};

}  // namespace autogpu::cpu
