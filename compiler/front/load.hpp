// The front end: from the text of a .dsp program to typed IR.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "compiler/ir/program.hpp"

namespace autogpu {

// Values for params, as source text: {"sigma", "2.5"}, {"edge", "wrap"}.
using ParamOverrides = std::map<std::string, std::string>;

Program load_program(const std::filesystem::path& path, const ParamOverrides& params = {});

// `path` names the program, appears in errors, and is where imports start from.
Program parse_program(std::string_view text, const std::filesystem::path& path = "program.dsp",
                      const ParamOverrides& params = {});

}  // namespace autogpu
