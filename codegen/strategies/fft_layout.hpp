// How the bits of a tile's flat index are dealt to registers, threads and blocks during one pass of
// an FFT. templates/device/fft.cuh describes the method.
#pragma once

#include <vector>

#include "compiler/ir/value.hpp"

namespace autogpu {

// The bits of a complex tile's flat index. The last axis has the lowest.
struct TileBits {
  std::vector<int> along;  // each axis
  bool twisted = false;    // it holds a real tile

  // Of a spectrum's or an unspectrum's tile. `twisted` is known only to a pass that has level 0.
  static TileBits of(const Value& transform);

  [[nodiscard]] int rank() const { return static_cast<int>(along.size()); }
  [[nodiscard]] int low(int axis) const;
  [[nodiscard]] int total() const { return low(-1); }
  [[nodiscard]] int axis_of(int bit) const;
};

// The levels of a stage that lie along one axis: transforms of radix 2^bits, then twiddles.
struct Levels {
  int low = 0;
  int bits = 0;
  int below = 0;  // bits of the same axis that are still to do; none means no twiddles
  bool twisted = false;
};

struct Stage {
  unsigned held = 0;
  unsigned threads = 0;
  std::vector<Levels> levels;  // from the top down
};

struct PassLayout {
  std::vector<Stage> stages;
  unsigned blocks = 0;  // the bits that tell a tile's blocks apart
  int held_bits = 0;
  int thread_bits = 0;
  int gap_bits = 0;  // shared memory has a gap after each 2^gap_bits points

  [[nodiscard]] int threads() const { return 1 << thread_bits; }
  [[nodiscard]] int shared_points() const;
  // For one point, in one direction, without loads and stores of global memory.
  [[nodiscard]] double instructions() const;
};

// The pass does the levels of the bits [low, high). Its blocks also hold the lowest `passengers`
// bits, so that they move whole lines of memory.
struct PassShape {
  TileBits tile;
  int low = 0;
  int high = 0;
  int passengers = 0;
  int held_bits = 0;
};

// The ways to cut the pass into the fewest stages, cheapest first.
std::vector<PassLayout> lay_out_pass(const PassShape& pass);

}  // namespace autogpu
