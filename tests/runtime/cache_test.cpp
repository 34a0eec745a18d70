#include "runtime/cache.hpp"

#include <filesystem>
#include <fstream>

#include "runtime/cuda/nvrtc.hpp"
#include "runtime/device.hpp"
#include "runtime/scratch.hpp"
#include "tests/runtime/sample_plan.hpp"
#include "tests/runtime/support.hpp"

namespace autogpu::testing {
namespace {

namespace fs = std::filesystem;

struct EmptyCache {
  ScratchFolder folder;
  ScopedVariable variable{"XDG_CACHE_HOME", folder.path()};
};

std::string look_up(const std::vector<std::string>& key, const std::string& if_missing) {
  return cached(key, [&] { return if_missing; });
}

TEST_CASE_FIXTURE(EmptyCache, "an entry is found by its whole key") {
  const std::string binary("\0\n\xff", 3);
  CHECK(look_up({"ab", "c"}, binary) == binary);
  CHECK(look_up({"ab", "c"}, "again") == binary);
  CHECK(look_up({"a", "bc"}, "other") == "other");
  CHECK(std::distance(fs::directory_iterator(folder.path() / "autogpu"), {}) == 2);
}

TEST_CASE_FIXTURE(EmptyCache, "a damaged entry is replaced") {
  look_up({"key"}, "first");
  const fs::path entry = *fs::directory_iterator(folder.path() / "autogpu");
  SUBCASE("empty") { fs::resize_file(entry, 0); }
  SUBCASE("cut short") { fs::resize_file(entry, fs::file_size(entry) - 1); }
  SUBCASE("changed") { std::fstream(entry).seekp(-1, std::ios::end) << 'x'; }
  CHECK(look_up({"key"}, "second") == "second");
  CHECK(look_up({"key"}, "third") == "second");
}

TEST_CASE_FIXTURE(EmptyCache, "a cache that cannot be written costs only time") {
  (void)folder.write("autogpu", "a file where the folder should be");
  CHECK(look_up({"key"}, "first") == "first");
  CHECK(look_up({"key"}, "second") == "second");
}

TEST_CASE_FIXTURE(EmptyCache, "the cache is in the home folder by default") {
  const ScopedVariable unset("XDG_CACHE_HOME", "");
  const ScopedVariable home("HOME", folder.path());
  look_up({"key"}, "first");
  CHECK_FALSE(fs::is_empty(folder.path() / ".cache/autogpu"));
}

TEST_CASE_FIXTURE(EmptyCache, "NVRTC compiles once for each architecture, without a GPU") {
  const Kernel flip = sample_plan().kernels[3];
  const std::int64_t before = compile_count();
  compile_kernels(DeviceKind::cuda, Target{}, {flip});
  const cuda::Cubin cubin = cuda::compile(flip, 90);
  CHECK(compile_count() == before + 1);
  CHECK(cubin.symbol == "_ZN4flip6kernelEPKfPfxS2_i");
  CHECK(cubin.image.starts_with("\177ELF"));
  CHECK(cuda::compile(flip, 80).image != cubin.image);
  CHECK(compiler_version(DeviceKind::cuda).starts_with("NVRTC 13."));
  check_error(Fault::device, "cannot compile for sm_35", [&] { cuda::compile(flip, 35); });
}

TEST_CASE_FIXTURE(EmptyCache, "text that does not compile is reported with the log") {
  for (const DeviceKind kind : {DeviceKind::cuda, DeviceKind::emulator}) {
    check_error(Fault::internal, "misspelt",
                [&] { compile_kernels(kind, Target{}, {kernel("broken", "", "misspelt();")}); });
  }
}

TEST_CASE_FIXTURE(EmptyCache, "the emulator takes its compiler and flags from the environment") {
  const auto compile = [] {
    compile_kernels(DeviceKind::emulator, Target{},
                    {kernel("flagged", "int* x", "*x = ONE + TWO;")});
  };
  {
    const ScopedVariable flags("AUTOGPU_EMULATOR_FLAGS", "-DONE=1  -DTWO=2");
    compile();
  }
  check_error(Fault::internal, "ONE", compile);
  const ScopedVariable compiler("CXX", folder.path() / "absent");
  check_error(Fault::device, "needs a C++ compiler", compile);
}

}  // namespace
}  // namespace autogpu::testing
