// Text files that the build puts inside the binary; see cmake/Embed.cmake.
#pragma once

#include <string_view>

namespace autogpu {

struct EmbeddedFile {
  std::string_view path;  // relative to the folder that was embedded
  std::string_view text;
};

}  // namespace autogpu
