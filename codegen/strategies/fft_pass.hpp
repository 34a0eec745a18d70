// The part of the IR that one FFT kernel computes, and how its knobs lay it on a block.
#pragma once

#include <optional>
#include <variant>

#include "codegen/source.hpp"
#include "codegen/strategies/fft_layout.hpp"
#include "codegen/strategy.hpp"

namespace autogpu {

// mend(stitch(unspectrum(spectrum(tiles(x)) * response))) if a block holds the whole tile. Of a
// larger transform, a pass is the same levels forward, or back, or both with the product between.
struct FftPass {
  Value input;                   // what is transformed
  Value output;                  // and the result of that
  std::optional<Source> source;  // if the input is `tiles`, their samples
  bool forward = false;
  bool inverse = false;
  std::optional<Value> response;
  std::optional<Value> mend;  // if the output is stitched

  TileBits tile;
  int low = 0;  // the levels are those of the bits [low, high)
  int high = 0;

  static std::variant<FftPass, Declined> match(const Value& root);

  [[nodiscard]] ElementType point_type() const { return complex_type(output.element()); }
  // The axes that count tiles and batch items.
  [[nodiscard]] Shape grid() const;
};

struct FftSchedule {
  PassLayout layout;
  int shared_bytes = 0;
  int resident_blocks = 1;  // which the compiler is asked to leave room for
  int direct_twiddles = 0;  // rows of twiddles that are loaded rather than multiplied out
  bool prefetches = false;
  Knobs knobs;

  static std::variant<FftSchedule, Declined> choose(const FftPass& pass, const Request& request);
  static std::vector<Knobs> other_knobs(const FftPass& pass);
};

// The response in the order in which the threads of the last stage read it.
Value arranged_response(const FftPass& pass, const PassLayout& layout);

// Adds the pass' kernel, and the set-up of its twiddles.
void lower_fft_pass(const FftPass& pass, const FftSchedule& schedule, const Target& target,
                    Lowering& lowering);

}  // namespace autogpu
