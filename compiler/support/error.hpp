// Errors say where, what, and what to do. Libraries throw them; the command line prints them.
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

namespace autogpu {

struct SourceFile {
  std::string path;
  std::string text;  // UTF-8, without a byte order mark, lines ended by "\n"
};

// A place in a source file. Lines and columns count from 1; a tab is one column.
struct Span {
  std::shared_ptr<const SourceFile> file;  // null if the place is unknown
  int line = 0;
  int column = 0;
  int length = 1;
};

// Whose fault it is, which decides the exit status.
enum class Fault : std::uint8_t {
  program,   // a mistake in a program or a rule, a stated limit, or a block that is not available
  data,      // a file, a value or a size that does not suit the program
  usage,     // a wrong flag or argument
  device,    // no GPU, too little memory, a failed launch
  internal,  // our own bug
};

class Error : public std::runtime_error {
 public:
  Error(Fault fault, const std::string& message, std::string hint = {}, Span span = {});

  [[nodiscard]] Fault fault() const { return fault_; }
  [[nodiscard]] const std::string& hint() const { return hint_; }
  [[nodiscard]] const Span& span() const { return span_; }

  // "file.dsp:LINE:COLUMN: error: ...", the line, a caret and the hint, as far as they are known.
  [[nodiscard]] std::string report() const;

 private:
  Fault fault_;
  std::string hint_;
  Span span_;
};

}  // namespace autogpu
