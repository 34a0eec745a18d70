#include "codegen/emit/format.hpp"

#include <clang/Format/Format.h>

#include "compiler/support/error.hpp"

namespace autogpu {

std::string format_code(const std::string& code) {
  clang::format::FormatStyle style =
      clang::format::getGoogleStyle(clang::format::FormatStyle::LK_Cpp);
  style.ColumnLimit = 100;
  style.DerivePointerAlignment = false;

  const clang::tooling::Range everything(0, code.size());
  auto formatted = clang::tooling::applyAllReplacements(code, reformat(style, code, everything));
  if (!formatted) {
    throw Error(Fault::internal, "the formatter failed: " + toString(formatted.takeError()));
  }
  return *formatted;
}

}  // namespace autogpu
