// Loops on all cores.
#pragma once

#include <cstdint>
#include <functional>

namespace autogpu {

// $AUTOGPU_THREADS, or else the cores on which this thread may run. Throws a usage Error if the
// variable is not a number from 1 to 1024.
int thread_count();

// Calls `body(begin, end)` on the pieces of [0, count), each `grain` long but for the last, and
// passes on an exception. A loop within a loop stays on its thread.
void parallel_for(std::int64_t count, std::int64_t grain,
                  const std::function<void(std::int64_t, std::int64_t)>& body);

// The grain at which a piece is worth a thread, if an item takes `steps` arithmetic operations.
std::int64_t grain_for(std::int64_t steps);

}  // namespace autogpu
