// Numbers as they are written, and the names that mean something in every program.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/front/object.hpp"

namespace autogpu::front {

// The text is a NUMBER of the grammar, perhaps after a minus sign.
Object number_object(std::string_view text, const Span& span);

// pi, inf, nan, true, false, None, the element types and the option words.
std::optional<Object> constant_named(const std::string& name, const Span& span);
std::vector<std::string> constant_names();

bool is_option_word(std::string_view name);

}  // namespace autogpu::front
