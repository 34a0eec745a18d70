// The one device fault from which a caller can recover, by asking for less.
#pragma once

#include <string>

#include "compiler/support/error.hpp"

namespace autogpu {

class OutOfMemory : public Error {
 public:
  explicit OutOfMemory(const std::string& message) : Error(Fault::device, message) {}
};

}  // namespace autogpu
