#include "runtime/emulator/module.hpp"

#include <fmt/format.h>
#include <link.h>

#include "runtime/emulator/host_compiler.hpp"
#include "runtime/scratch.hpp"
#include "runtime/shared_library.hpp"

namespace autogpu::emulator {
namespace {

void* open_object(const std::string& bytes) {
  const ScratchFolder folder;
  void* library = dlopen(folder.write("module.so", bytes).c_str(), RTLD_NOW);
  if (library == nullptr) {
    throw Error(Fault::device, fmt::format("the emulator cannot load its kernels: {}", dlerror()));
  }
  return library;
}

// A search of the loaded objects for the calling thread's storage of one of them.
struct StorageSearch {
  std::size_t module_id = 0;
  std::span<std::byte> storage;

  static int visit(dl_phdr_info* object, std::size_t /*size*/, void* data) {
    auto& search = *static_cast<StorageSearch*>(data);
    if (object->dlpi_tls_modid != search.module_id) return 0;
    for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      if (segment.p_type == PT_TLS && object->dlpi_tls_data != nullptr) {
        search.storage = {static_cast<std::byte*>(object->dlpi_tls_data), segment.p_memsz};
      }
    }
    return 1;
  }
};

}  // namespace

Module::Module(const std::vector<Kernel>& kernels)
    : library_(open_object(compile(kernels)), dlclose),
      entries_(find_symbol<Entry>(library_.get(), entries_symbol)),
      touch_storage_(find_symbol<void()>(library_.get(), "autogpu_touch_storage")) {}

std::span<std::byte> Module::static_shared() const {
  touch_storage_();
  StorageSearch search;
  dlinfo(library_.get(), RTLD_DI_TLS_MODID, &search.module_id);
  dl_iterate_phdr(StorageSearch::visit, &search);
  return search.storage;
}

}  // namespace autogpu::emulator
