// Lays out generated code with Clang's formatter.
#pragma once

#include <string>

namespace autogpu {

std::string format_code(const std::string& code);

}  // namespace autogpu
