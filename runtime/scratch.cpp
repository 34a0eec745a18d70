#include "runtime/scratch.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "compiler/support/error.hpp"

namespace autogpu {
namespace {

namespace fs = std::filesystem;

fs::path temporary_folder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

Error cannot_write_in(const fs::path& folder) {
  const std::string reason = std::generic_category().message(errno);
  return {Fault::device, fmt::format("cannot write in {}: {}", folder.string(), reason)};
}

}  // namespace

ScratchFolder::ScratchFolder() : ScratchFolder(temporary_folder()) {}

ScratchFolder::ScratchFolder(const fs::path& parent) {
  std::string name = fs::absolute(parent) / "autogpu-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw cannot_write_in(parent);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path ScratchFolder::write(std::string_view name, std::string_view contents) const {
  std::ofstream file(path_ / name, std::ios::binary);
  file << contents;
  file.close();
  if (!file) throw cannot_write_in(path_.parent_path());
  return path_ / name;
}

std::string contents_of(const fs::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(contents).str();
}

}  // namespace autogpu
