// What the front end refuses, so that no text can exhaust the stack, the memory or the user's
// patience. docs/language.md states each of these.
#pragma once

#include <cstdint>

namespace autogpu::front::limit {

inline constexpr int source_bytes = 1 << 20;  // of a program and its imports together
inline constexpr int imported_files = 100;
inline constexpr int word_length = 200;  // of a name or a number
inline constexpr int nesting = 200;      // of brackets, defs, prefix operators, `^` and `if`
inline constexpr int chain = 1000;       // the depth of one expression, as in a + b + ...

inline constexpr int calls = 500;               // of defs, in progress at once
inline constexpr int evaluation_depth = 1600;   // expressions in progress, over all those calls
inline constexpr std::int64_t steps = 1000000;  // see Builder::spend
inline constexpr int tuple_depth = 16;

inline constexpr int rank = 6;
inline constexpr int rank_in_rules = 2 * rank;     // tiles add an axis for each that they cut
inline constexpr std::int64_t integers = 1 << 16;  // elements of one Integers
inline constexpr std::int64_t folded_elements = 1 << 20;  // computed for one compile-time value
inline constexpr int size_text = 4000;                    // characters of one formula in sizes

}  // namespace autogpu::front::limit
