// Names the long parts of sizes, so that generated code spells each of them once.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "compiler/ir/size.hpp"

namespace autogpu {

namespace polynomial {
struct Atom;
}

class SizeNames {
 public:
  // The names are `stem` and a number.
  explicit SizeNames(std::string stem) : stem_(std::move(stem)) {}

  // An equal size in which symbols stand for the long parts.
  Size shortened(const Size& size);

  // The symbols so far with what they stand for, each in terms of those before it.
  [[nodiscard]] const std::vector<std::pair<Size, Size>>& definitions() const {
    return definitions_;
  }

 private:
  Size shortened(const polynomial::Atom& atom);

  std::string stem_;
  std::map<Size, Size> symbols_;  // by what they stand for
  std::vector<std::pair<Size, Size>> definitions_;
};

}  // namespace autogpu
