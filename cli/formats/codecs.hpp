// The reader and writer of each format. Their errors and warnings give the cause and continue a
// sentence that begins with the file's name.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>

#include "cli/formats/formats.hpp"

namespace autogpu::formats {

struct Source {
  std::istream& stream;
  std::int64_t bytes;
  int rank;  // the one wanted, which a reader gives if it can
  Warn warn;
};

struct Sink {
  std::ostream& stream;
  Warn warn;
};

Tensor read_npy(const Source& source);
void write_npy(const Tensor& array, const Sink& sink);

Tensor read_png(const Source& source);
void check_png(ElementType type, const Extents& shape);
void write_png(const Tensor& array, const Sink& sink);

Tensor read_table(const Source& source);
void check_table(ElementType type, const Extents& shape);
void write_table(const Tensor& array, const Sink& sink, char separator);

std::string shape_text(const Extents& shape);  // "[3, 4]"
std::string lower_case(std::string_view text);

}  // namespace autogpu::formats
