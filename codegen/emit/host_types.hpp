// How the IR's types and constants are written in host code.
#pragma once

#include <string>
#include <vector>

#include "compiler/ir/tensor.hpp"

namespace autogpu {

// The C type of one element. That of an f16 is its bits, and a complex one is PREFIX_c64 or _c128.
std::string host_type(ElementType type, const std::string& prefix);

// What a pointer to an array points to: void for f16 and complex, for which callers have own types.
std::string pointee_type(ElementType type);

// A C array with the tensor's bytes: the type of its items, and lines that list them.
struct HostArray {
  std::string type;
  std::vector<std::string> lines;

  friend bool operator==(const HostArray&, const HostArray&) = default;
};
HostArray host_array(const Tensor& tensor);

}  // namespace autogpu
