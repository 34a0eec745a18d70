// What the strategies over templates/device/look_back.cuh share.
#pragma once

#include "codegen/lowering.hpp"

namespace autogpu {

// Adds the buffer of the counter of tickets and of the look-back, and clears it at set-up. Each of
// the columns is scanned over that many tiles, whose totals have that many words of 32 bits.
int make_links(Lowering& lowering, const Size& columns, const Size& tiles, int words);

}  // namespace autogpu
