// Files that are needed only for a moment.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace autogpu {

// A new private folder, removed with all that is in it. A failure is a device Error.
class ScratchFolder {
 public:
  ScratchFolder();  // in $TMPDIR, else /tmp
  explicit ScratchFolder(const std::filesystem::path& parent);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  // Gives the path of the new file.
  [[nodiscard]] std::filesystem::path write(std::string_view name, std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

// As much of the file as can be read: nothing if it is missing.
std::string contents_of(const std::filesystem::path& path);

}  // namespace autogpu
