// A device by name, and programs on it. Internal to the facade.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/options.hpp"
#include "autotune/database.hpp"
#include "codegen/variants.hpp"
#include "compiler/evaluate/evaluate.hpp"
#include "runtime/executable.hpp"

namespace autogpu::api {

struct DeviceName {
  enum class Kind : std::uint8_t { automatic, cuda, cpu, emulator, reference };
  Kind kind = Kind::automatic;
  std::optional<int> ordinal;
};

DeviceName parse_device(const std::string& text);

struct Backend {
  std::string name;
  std::shared_ptr<Device> device;  // null where the evaluator runs the program
  Precision precision = Precision::declared;
  CodegenOptions codegen;
};

Backend open_backend(const DeviceName& device, bool strict);

// The database in the options, or else that of the GPU.
std::filesystem::path database_path(const Options& options, const std::string& gpu);

// Passes on why the database cannot be used, and gives nothing, if so.
std::optional<DatabaseContents> read_or_warn(const std::filesystem::path& path,
                                             const std::optional<std::string>& gpu,
                                             const Options& options);

// The program with its regions run as chosen, whose guards hold. Without a device, the plan has no
// kernels, and its program is the one to evaluate.
autogpu::Plan lower(const Backend& backend, const Program& program, const Choices& choices);

// A lowered program at given sizes and setups; see Executable for what its calls take.
class Runner {
 public:
  Runner(const Backend& backend, const autogpu::Plan& plan, const Arguments& arguments);

  std::vector<Tensor> run(const Tensors& inputs);
  void run(std::span<const void* const> inputs, std::span<void* const> outputs, Stream stream);
  [[nodiscard]] std::int64_t device_bytes() const;

 private:
  std::optional<Executable> executable_;
  // For the evaluator:
  Program program_;
  Arguments arguments_;
  Precision precision_;
};

}  // namespace autogpu::api
