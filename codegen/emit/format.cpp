#include "codegen/emit/format.hpp"

#include <clang/Format/Format.h>

#include <algorithm>

#include "compiler/support/error.hpp"

namespace autogpu {
namespace {

// The search for line breaks takes gigabytes on a statement of thousands of terms.
bool is_worth_wrapping(const std::string& code) {
  constexpr std::size_t longest_line = 4000;  // characters
  for (std::size_t start = 0, end = 0; start < code.size(); start = end + 1) {
    end = std::min(code.find('\n', start), code.size());
    if (end - start > longest_line) return false;
  }
  return true;
}

}  // namespace

std::string format_code(const std::string& code) {
  // Formatting takes about two seconds a megabyte, and the templates are indented already.
  constexpr std::size_t longest_code = 1 << 19;
  if (code.size() > longest_code) return code;

  clang::format::FormatStyle style =
      clang::format::getGoogleStyle(clang::format::FormatStyle::LK_Cpp);
  style.ColumnLimit = is_worth_wrapping(code) ? 100 : 0;
  style.DerivePointerAlignment = false;
  // Each of these would parse the code once more, and find nothing to do.
  style.FixNamespaceComments = false;
  style.SortUsingDeclarations = clang::format::FormatStyle::SUD_Never;

  const clang::tooling::Range everything(0, code.size());
  auto formatted = clang::tooling::applyAllReplacements(code, reformat(style, code, everything));
  if (!formatted) {
    throw Error(Fault::internal, "the formatter failed: " + toString(formatted.takeError()));
  }
  return *formatted;
}

}  // namespace autogpu
