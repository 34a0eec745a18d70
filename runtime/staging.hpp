// Takes a batch in host memory through a GPU. While one piece of it is computed, the last is
// downloaded and the next is uploaded, through a few megabytes of pinned memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/device.hpp"

namespace autogpu {

struct BatchLayout {
  std::int64_t items = 1;
  std::int64_t piece_items = 1;                    // at most `items`
  std::vector<std::size_t> input_bytes;            // of one item, in each input
  std::vector<std::size_t> output_bytes;           // and in each output
  std::size_t block_bytes = std::size_t{2} << 20;  // of one copy through pinned memory
};

class Staging {
 public:
  // Enqueues the work on so many items in device memory. The context is current meanwhile.
  using Enqueue = std::function<void(std::int64_t items, std::span<const void* const> inputs,
                                     std::span<void* const> outputs)>;

  // Takes its context as open_cuda does. Memory is allocated when a run first needs it.
  Staging(std::optional<int> ordinal, const BatchLayout& layout);
  ~Staging();

  // If no array is on the host, this calls `enqueue` for the whole batch and does no more.
  // Otherwise it waits for `stream`, on which `enqueue` must work, calls that for each piece, and
  // returns or throws once the GPU has finished. Arrays on the device are used in place.
  void run(std::span<const void* const> inputs, std::span<void* const> outputs, Stream stream,
           const Enqueue& enqueue);

 private:
  class Pipeline;
  std::unique_ptr<Pipeline> pipeline_;
};

}  // namespace autogpu
