#include "codegen/plan.hpp"

#include "codegen/text/render.hpp"

namespace autogpu {
namespace {

// Appends a header of the device library, after those that its first lines include.
void append_header(const std::string& name, std::set<std::string>& appended, std::string& source) {
  if (!appended.insert(name).second) {
    return;
  }
  constexpr std::string_view directive = "#include \"";
  std::string_view text = template_text("device/" + name);
  while (text.starts_with(directive)) {
    text.remove_prefix(directive.size());
    append_header(std::string(text.substr(0, text.find('"'))), appended, source);
    text.remove_prefix(text.find('\n') + 1);
  }
  source.append(text).append("\n");
}

}  // namespace

std::string device_source(const std::vector<Kernel>& kernels) {
  std::string source;
  std::set<std::string> appended;
  append_header("numbers.cuh", appended, source);
  for (const Kernel& kernel : kernels) {
    for (const std::string& header : kernel.headers) {
      append_header(header, appended, source);
    }
  }
  for (const Kernel& kernel : kernels) {
    source.append(kernel.source).append("\n");
  }
  return source;
}

std::string cuda_intrinsics() { return std::string(template_text("device/intrinsics.cuh")); }

}  // namespace autogpu
