// What the emulator and a compiled module agree on. Both compile this text, so it includes nothing.
#ifndef AUTOGPU_EMULATOR_INTERFACE_HPP
#define AUTOGPU_EMULATOR_INTERFACE_HPP

namespace autogpu::emulator {

struct Coordinate {
  unsigned x;
};

// The running block and thread, as a kernel sees them.
struct Place {
  Coordinate thread;
  Coordinate block;
  Coordinate threads;
  Coordinate blocks;
  void* dynamic_shared;
  void* scheduler;
  // Each returns when the block, or the warp, has arrived; the first tells whether any vote was
  // true.
  bool (*wait_for_block)(void* scheduler, int line, bool vote);
  void (*wait_for_warp)(void* scheduler, int line);
};

// Runs one thread of a kernel.
using Entry = void (*)(const Place* place, void** arguments);

}  // namespace autogpu::emulator

#endif
