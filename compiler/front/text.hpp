// Source text as people save it, and help with their spelling.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/support/error.hpp"

namespace autogpu::front {

// Drops a byte order mark and ends every line with "\n". Throws unless the bytes are UTF-8 text.
std::shared_ptr<const SourceFile> decode_source(std::string path, std::string_view bytes);

// "did you mean 'x'?" if one of the candidates is spelt nearly like the word, else `otherwise`.
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates,
                       std::string otherwise);

// "a", "a or b", "a, b or c".
std::string listed(const std::vector<std::string>& items, std::string_view conjunction);

// "1 axis", "2 axes".
std::string counted(std::size_t count, std::string_view one, std::string_view several);

[[noreturn]] void fail(const Span& span, const std::string& message, std::string hint);

}  // namespace autogpu::front
