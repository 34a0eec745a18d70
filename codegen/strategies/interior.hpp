// Lines that are cut from a padded array, as the frames of a centred STFT are, mostly lie inside
// it. There a kernel can load them without the border's arithmetic.
#pragma once

#include <utility>
#include <vector>

#include "codegen/elements.hpp"
#include "codegen/lowering.hpp"

namespace autogpu {

struct Interior {
  // The outermost first, each with the index into its operand that serves in its place.
  std::vector<std::pair<Value, Shape>> pads;
  Size condition = 1;  // on the line, for that to be right at each of its places

  // One coordinate of `index` is the variable `place`, which runs from 0 to `extent` - 1. Finds the
  // fused pads through which the data of `value` comes, as far as it comes in one direction.
  static Interior find(const Lowering& lowering, Value value, Shape index, const Size& place,
                       std::int64_t extent);

  // Has the writer read past the pads. The innermost comes first, since the others read through it.
  void assume_in(ElementWriter& writer) const;
};

}  // namespace autogpu
