#include "runtime/emulator/guarded_memory.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "compiler/support/error.hpp"

namespace autogpu::emulator {
namespace {

constexpr std::byte poison_byte{0xff};
constexpr std::size_t alignment = 16;

std::size_t round_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

bool repair(std::span<std::byte> margin) {
  const bool written = std::ranges::any_of(margin, [](std::byte b) { return b != poison_byte; });
  if (written) poison(margin);
  return written;
}

Error out_of_memory(std::size_t bytes) {
  return {Fault::device, fmt::format("out of memory on the emulator: cannot map {} bytes", bytes)};
}

}  // namespace

void poison(std::span<std::byte> bytes) {
  if (!bytes.empty()) std::memset(bytes.data(), std::to_integer<int>(poison_byte), bytes.size());
}

GuardedMemory::GuardedMemory(std::size_t bytes) {
  const std::size_t page = sysconf(_SC_PAGESIZE);
  const std::size_t mapped = round_up(bytes, page) + 2 * page;
  void* start = mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw out_of_memory(bytes);
  mapping_ = {static_cast<std::byte*>(start), mapped};
  accessible_ = mapping_.subspan(page, mapped - 2 * page);
  if (mprotect(accessible_.data(), accessible_.size(), PROT_READ | PROT_WRITE) != 0) {
    munmap(start, mapped);
    throw out_of_memory(bytes);
  }
  bytes_ = accessible_.last(round_up(bytes, alignment)).first(bytes);
  poison(accessible_);
}

GuardedMemory::~GuardedMemory() { munmap(mapping_.data(), mapping_.size()); }

bool GuardedMemory::repair_margins() {
  const std::size_t offset = bytes_.data() - accessible_.data();
  const bool before = repair(accessible_.first(offset));
  const bool after = repair(accessible_.subspan(offset + bytes_.size()));
  return before || after;
}

}  // namespace autogpu::emulator
