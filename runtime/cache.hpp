// Compiled kernels, kept on disk under $XDG_CACHE_HOME/autogpu.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace autogpu {

// What `compile` gave for the same key before, in any process, or else what it gives now. The key
// lists all that decides the result. A damaged entry or an unwritable folder costs only time.
std::string cached(const std::vector<std::string>& key,
                   const std::function<std::string()>& compile);

}  // namespace autogpu
