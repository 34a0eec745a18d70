// Memory that shows up a kernel's stray and premature accesses.
#pragma once

#include <cstddef>
#include <span>

namespace autogpu::emulator {

// Sets every bit, which is a NaN in each floating type.
void poison(std::span<std::byte> bytes);

// Starts poisoned, on a multiple of 16 bytes, and ends as close to an inaccessible page as that
// allows. Another such page lies before it. The margins between them and the memory are poisoned.
class GuardedMemory {
 public:
  explicit GuardedMemory(std::size_t bytes);
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;
  ~GuardedMemory();

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  // Whether the margins were written to. They are poisoned afresh.
  [[nodiscard]] bool repair_margins();

 private:
  std::span<std::byte> mapping_;
  std::span<std::byte> accessible_;
  std::span<std::byte> bytes_;
};

}  // namespace autogpu::emulator
