// Runs another program, without a shell.
#pragma once

#include <string>
#include <vector>

namespace autogpu {

using Command = std::vector<std::string>;  // the first word is looked up on the PATH

struct Outcome {
  bool succeeded = false;
  std::string output;  // standard output and error together, or why it did not start
};

Outcome run_process(Command command);

}  // namespace autogpu
