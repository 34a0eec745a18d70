// From source text to the abstract syntax, by way of the ANTLR parser of grammar/Dsp.g4.
#pragma once

#include <memory>

#include "compiler/front/syntax.hpp"

namespace autogpu::front {

FileSyntax parse_file(const std::shared_ptr<const SourceFile>& source, Dialect dialect);
Expression parse_expression(const std::shared_ptr<const SourceFile>& source);

}  // namespace autogpu::front
