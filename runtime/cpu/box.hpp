// The three-dimensional pieces in which the loops work. Data of lower rank has leading ones.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <new>
#include <vector>
#include "compiler/support/integers.hpp"

namespace autogpu::cpu {

using Triple = std::array<std::int64_t, 3>;

// The most elements that a vector holds on any target.
inline constexpr std::int64_t most_lanes = 16;

inline std::int64_t volume(const Triple& extents) { return extents[0] * extents[1] * extents[2]; }

// Calls `visit(z, y)`.
template <typename Visitor>
void for_each_row(const Triple& extents, const Visitor& visit) {
  for (std::int64_t z = 0; z < extents[0]; ++z) {
    for (std::int64_t y = 0; y < extents[1]; ++y) visit(z, y);
  }
}

// How a piece lies in a buffer. Each row is aligned and has a vector's room after it, so that loops
// need no scalar ends, and so that the elements of a column fall in different cache sets.
struct Box {
  Box() = default;
  explicit Box(const Triple& own)
      : extents(own), pitch((pieces(own[2], most_lanes) + 1) * most_lanes) {}

  [[nodiscard]] std::int64_t row(std::int64_t z, std::int64_t y) const {
    return (z * extents[1] + y) * pitch;
  }
  [[nodiscard]] std::int64_t size() const { return row(extents[0], 0); }

  Triple extents{};
  std::int64_t pitch = 0;
};

template <typename T>
struct VectorAllocator {
  using value_type = T;
  static constexpr std::align_val_t alignment{64};

  T* allocate(std::size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), alignment));
  }
  void deallocate(T* memory, std::size_t /*count*/) { ::operator delete(memory, alignment); }
  friend bool operator==(VectorAllocator, VectorAllocator) = default;
};

template <typename T>
using Buffer = std::vector<T, VectorAllocator<T>>;

}  // namespace autogpu::cpu
