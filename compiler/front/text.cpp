#include "compiler/front/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <numeric>
#include <utility>

namespace autogpu::front {
namespace {

std::string with_plain_line_ends(std::string_view bytes) {
  std::string text;
  char previous = 0;
  for (const char byte : bytes) {
    if (byte != '\n' || previous != '\r') text += byte == '\r' ? '\n' : byte;
    previous = byte;
  }
  if (!text.ends_with('\n')) text += '\n';
  return text;
}

// The length of the UTF-8 character that opens the text, or 0 if there is none or it is NUL.
int character_bytes(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const int length = std::countl_one(lead);
  if (length == 0) return lead == 0 ? 0 : 1;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  char32_t code = lead & (0x7FU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (std::countl_one(static_cast<unsigned char>(byte)) != 1) return 0;
    code = code << 6U | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  const char32_t least = length == 2 ? 0x80 : length == 3 ? 0x800 : 0x10000;
  const bool is_surrogate = code >= 0xD800 && code < 0xE000;
  return code < least || code > 0x10FFFF || is_surrogate ? 0 : length;
}

void check_utf8(const std::string& path, std::string_view text) {
  int line = 1;
  int column = 1;
  for (std::size_t at = 0; at < text.size();) {
    const int length = character_bytes(text.substr(at));
    if (length == 0) {
      // The excerpt stops short of the byte, so that the report itself is UTF-8.
      const SourceFile readable{path, std::string(text.substr(0, at)) + "?"};
      fail({std::make_shared<SourceFile>(readable), line, column},
           fmt::format("the byte 0x{:02X} is not UTF-8 text", static_cast<unsigned char>(text[at])),
           "save the file as UTF-8");
    }
    line += text[at] == '\n' ? 1 : 0;
    column = text[at] == '\n' ? 1 : column + 1;
    at += length;
  }
}

// Counts insertions, deletions, changes and swaps of neighbours, but not changes of case.
int edit_distance(std::string_view a, std::string_view b) {
  const auto same = [&](int i, int j) { return std::tolower(a[i - 1]) == std::tolower(b[j - 1]); };
  std::vector<int> older(b.size() + 1);
  std::vector<int> old(b.size() + 1);
  std::vector<int> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (int i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (int j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::shared_ptr<const SourceFile> decode_source(std::string path, std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    fail({std::make_shared<SourceFile>(SourceFile{path, "?"}), 1, 1},
         "the file is UTF-16, not UTF-8", "save the file as UTF-8");
  }
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  std::string text = with_plain_line_ends(bytes);
  check_utf8(path, text);
  return std::make_shared<SourceFile>(SourceFile{std::move(path), std::move(text)});
}

std::string suggestion(std::string_view word, const std::vector<std::string>& candidates,
                       std::string otherwise) {
  int nearest = std::min(static_cast<int>(word.size()) / 3, 3) + 1;
  for (const std::string& candidate : candidates) {
    const int distance = edit_distance(word, candidate);
    if (distance < nearest && candidate != word) {
      nearest = distance;
      otherwise = fmt::format("did you mean '{}'?", candidate);
    }
  }
  return otherwise;
}

std::string listed(const std::vector<std::string>& items, std::string_view conjunction) {
  std::string text;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) text += i + 1 == items.size() ? fmt::format(" {} ", conjunction) : ", ";
    text += items[i];
  }
  return text;
}

std::string counted(std::size_t count, std::string_view one, std::string_view several) {
  return fmt::format("{} {}", count, count == 1 ? one : several);
}

void fail(const Span& span, const std::string& message, std::string hint) {
  throw Error(Fault::program, message, std::move(hint), span);
}

}  // namespace autogpu::front
