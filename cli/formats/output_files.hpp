// Writes a set of files completely, or not at all.
#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

namespace autogpu::formats {

struct OutputFile {
  std::filesystem::path path;
  std::function<void(std::ostream&)> write;
};

OutputFile text_file(const std::filesystem::path& path, std::string text);

// Throws if a path cannot be written, or if two name the same file. Leaves nothing behind.
void check_writable(const std::vector<std::filesystem::path>& paths);

// Writes each under a temporary name, and renames them once all are complete. A symbolic link is
// followed, and a file that is replaced keeps its permissions.
void write_files(const std::vector<OutputFile>& files);

}  // namespace autogpu::formats
