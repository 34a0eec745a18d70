#include "cli/formats/output_files.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <list>
#include <random>
#include <set>

#include "compiler/support/error.hpp"

namespace autogpu::formats {
namespace {

namespace fs = std::filesystem;

// A hidden file beside its destination, which is removed unless it is committed.
class StagedFile {
 public:
  explicit StagedFile(fs::path path) : path_(std::move(path)) {
    std::error_code failure;
    destination_ = fs::weakly_canonical(fs::current_path() / path_, failure);
    if (failure) fail(failure.message());
    check_destination();
    temporary_ = destination_.parent_path() /
                 fmt::format(".autogpu-{}-{:x}.tmp", getpid(), std::random_device()());
    stream_.open(temporary_, std::ios::binary);
    if (!stream_) fail(errno == ENOENT ? "its folder does not exist" : std::strerror(errno));
  }
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile() { unlink(temporary_.c_str()); }

  [[nodiscard]] const fs::path& destination() const { return destination_; }

  void fill(const std::function<void(std::ostream&)>& write) {
    write(stream_);
    stream_.close();
    if (!stream_) fail(std::strerror(errno));
  }

  void commit() {
    std::error_code failure;
    const fs::file_status old = fs::status(destination_, failure);
    if (fs::exists(old)) fs::permissions(temporary_, old.permissions(), failure);
    fs::rename(temporary_, destination_, failure);
    if (failure) fail(failure.message());
  }

 private:
  void check_destination() const {
    if (!fs::exists(destination_)) return;
    if (fs::is_directory(destination_)) fail("it is a folder");
    if (!fs::is_regular_file(destination_)) fail("it is not a regular file");
    if (access(destination_.c_str(), W_OK) != 0) fail(std::strerror(errno));
  }

  [[noreturn]] void fail(std::string_view cause) const {
    throw Error(Fault::data, fmt::format("cannot write {}: {}", path_.string(), cause));
  }

  fs::path path_;  // as the user gave it
  fs::path destination_;
  fs::path temporary_;
  std::ofstream stream_;
};

}  // namespace

OutputFile text_file(const fs::path& path, std::string text) {
  return {path, [text = std::move(text)](std::ostream& stream) { stream << text; }};
}

void check_writable(const std::vector<fs::path>& paths) {
  std::set<fs::path> destinations;
  for (const fs::path& path : paths) {
    if (!destinations.insert(StagedFile(path).destination()).second) {
      throw Error(Fault::usage, fmt::format("two outputs would go to {}", path.string()));
    }
  }
}

void write_files(const std::vector<OutputFile>& files) {
  std::list<StagedFile> staged;
  for (const OutputFile& file : files) staged.emplace_back(file.path).fill(file.write);
  for (StagedFile& file : staged) file.commit();
}

}  // namespace autogpu::formats
