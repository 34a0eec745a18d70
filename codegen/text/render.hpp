// Fills in the templates of codegen/templates/.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace autogpu {

struct Field;

// The values of a template's variables. They are inserted as they are, and never read as templates.
using Fields = std::vector<Field>;

struct Field {
  using Content =
      std::variant<bool, std::int64_t, std::string, std::vector<std::string>, std::vector<Fields>>;

  std::string name;
  Content content;
};

// `path` is relative to codegen/templates/, as are those of the template's own includes.
std::string render(std::string_view path, const Fields& fields);

// A file of that folder as it stands.
std::string_view template_text(std::string_view path);

}  // namespace autogpu
