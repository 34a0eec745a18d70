#include "runtime/staging.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "compiler/support/out_of_memory.hpp"
#include "runtime/cuda/driver.hpp"

namespace autogpu {
namespace cuda {
namespace {

enum class Place : std::uint8_t { pageable, pinned, device };

// The rest of this namespace needs the context to be current.

Place place_of(const void* pointer) {
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  unsigned type = 0;  // and 0 it is, for memory that CUDA does not know
  void* result = &type;
  check(driver().cuPointerGetAttributes(1, &attribute, &result, address(pointer)),
        "find where an array lies");
  if (type == 0) return Place::pageable;
  return type == CU_MEMORYTYPE_HOST ? Place::pinned : Place::device;
}

void require_not_capturing(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  check(driver().cuStreamIsCapturing(stream, &status), "query the stream");
  if (status == CU_STREAM_CAPTURE_STATUS_NONE) return;
  throw Error(Fault::usage, "a CUDA graph cannot capture a call with host pointers",
              "pass device pointers");
}

void finish(CUstream stream) {
  check(driver().cuStreamSynchronize(stream), "finish the work on the GPU");
}

class Event {
 public:
  Event() {
    CUevent event = nullptr;
    check(driver().cuEventCreate(&event, CU_EVENT_DISABLE_TIMING), "create an event");
    event_.reset(event, driver().cuEventDestroy);
  }

  void record(CUstream stream) const {
    check(driver().cuEventRecord(event_.get(), stream), "record an event");
  }
  void hold_back(CUstream stream) const {
    check(driver().cuStreamWaitEvent(stream, event_.get(), 0), "order two streams");
  }
  void wait() const {
    check(driver().cuEventSynchronize(event_.get()), "finish the work on the GPU");
  }

 private:
  std::shared_ptr<CUevent_st> event_;
};

// Copies on a stream of its own. Pageable memory goes through two pinned blocks in turn, so that
// the host works on one while the other crosses the bus.
class Copier {
 public:
  explicit Copier(std::size_t block_bytes)
      : block_bytes_(block_bytes), blocks_{{{pin(block_bytes)}, {pin(block_bytes)}}} {
    CUstream stream = nullptr;
    check(driver().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "create a stream");
    stream_.reset(stream, driver().cuStreamDestroy);
  }

  [[nodiscard]] CUstream stream() const { return stream_.get(); }

  // Both may return before the stream has finished.
  void upload(std::byte* to, const std::byte* from, std::size_t bytes, Place place) {
    if (place == Place::pinned) return enqueue(to, from, bytes);
    for (std::size_t done = 0; done < bytes; done += block_bytes_) {
      const std::size_t count = std::min(block_bytes_, bytes - done);
      const Block& block = next_block();
      std::memcpy(block.memory.get(), from + done, count);
      enqueue(to + done, block.memory.get(), count);
      block.copied.record(stream());
    }
  }

  void download(std::byte* to, const std::byte* from, std::size_t bytes, Place place) {
    if (place == Place::pinned) return enqueue(to, from, bytes);
    const auto start = [&](std::size_t offset) -> const Block* {
      if (offset >= bytes) return nullptr;
      const Block& block = next_block();
      enqueue(block.memory.get(), from + offset, std::min(block_bytes_, bytes - offset));
      block.copied.record(stream());
      return &block;
    };
    const Block* arriving = start(0);
    for (std::size_t done = 0; done < bytes; done += block_bytes_) {
      const Block* block = std::exchange(arriving, start(done + block_bytes_));
      block->copied.wait();
      std::memcpy(to + done, block->memory.get(), std::min(block_bytes_, bytes - done));
    }
  }

 private:
  struct Block {
    std::shared_ptr<void> memory;
    Event copied;
  };

  static std::shared_ptr<void> pin(std::size_t bytes) {
    void* memory = nullptr;
    const CUresult result = driver().cuMemAllocHost(&memory, bytes);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
      throw OutOfMemory(fmt::format("the host cannot pin {} bytes of memory", bytes));
    check(result, "allocate pinned memory");
    return {memory, driver().cuMemFreeHost};
  }

  void enqueue(void* to, const void* from, std::size_t bytes) const {
    check(driver().cuMemcpyAsync(address(to), address(from), bytes, stream()),
          "copy between the host and the GPU");
  }

  const Block& next_block() {
    const Block& block = blocks_[turns_++ % blocks_.size()];
    block.copied.wait();
    return block;
  }

  std::size_t block_bytes_;
  std::array<Block, 2> blocks_;
  std::size_t turns_ = 0;
  std::shared_ptr<CUstream_st> stream_;
};

// An input or output. If it is on the host, pieces take turns in two buffers on the device.
struct Array {
  std::size_t item_bytes = 0;
  std::array<Memory, 2> buffers;
  std::byte* start = nullptr;  // in this run
  Place place = Place::device;
};

}  // namespace
}  // namespace cuda

using cuda::Place;

class Staging::Pipeline {
 public:
  Pipeline(std::optional<int> ordinal, const BatchLayout& layout)
      : context_(ordinal), device_(open_cuda(ordinal)), layout_(layout) {
    for (const std::size_t bytes : layout.input_bytes) arrays_.push_back({bytes});
    for (const std::size_t bytes : layout.output_bytes) arrays_.push_back({bytes});
  }
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline() {
    const cuda::Context::Scope scope(context_);
    transfers_.reset();
  }

  void run(std::span<const void* const> from, std::span<void* const> to, CUstream stream,
           const Enqueue& enqueue) {
    const cuda::Context::Scope api(context_);
    if (!locate(from, to)) return enqueue(layout_.items, from, to);
    cuda::require_not_capturing(stream);
    allocate();
    try {
      run_pieces(stream, enqueue);
    } catch (const std::exception&) {
      // The caller may free its arrays as soon as it hears.
      api->cuStreamSynchronize(stream);
      api->cuStreamSynchronize(transfers_->copier.stream());
      throw;
    }
  }

 private:
  struct Transfers {
    cuda::Copier copier;
    cuda::Event uploaded;
    std::array<cuda::Event, 2> computed;
  };

  std::span<cuda::Array> inputs() { return std::span(arrays_).first(layout_.input_bytes.size()); }
  std::span<cuda::Array> outputs() { return std::span(arrays_).last(layout_.output_bytes.size()); }

  // Tells whether any array is on the host.
  bool locate(std::span<const void* const> from, std::span<void* const> to) {
    bool on_host = false;
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      void* start = i < from.size() ? const_cast<void*>(from[i]) : to[i - from.size()];
      arrays_[i].start = static_cast<std::byte*>(start);
      arrays_[i].place = cuda::place_of(start);
      on_host |= arrays_[i].place != Place::device;
    }
    return on_host;
  }

  void allocate() {
    if (!transfers_) transfers_.emplace(Transfers{cuda::Copier(layout_.block_bytes)});
    for (cuda::Array& array : arrays_) {
      if (array.place == Place::device) continue;
      for (Memory& buffer : std::span(array.buffers).first(pieces() > 1 ? 2 : 1)) {
        if (!buffer) buffer = device_->allocate(piece_bytes(array));
      }
    }
  }

  // A buffer is free again in time: the copier's stream takes piece p's download, which follows its
  // computation, ahead of the upload of piece p + 2, which that one's computation follows.
  void run_pieces(CUstream stream, const Enqueue& enqueue) {
    cuda::finish(stream);  // its work may be writing the inputs
    for (std::int64_t piece = 0; piece < pieces(); ++piece) {
      upload(piece);
      compute(piece, stream, enqueue);
      if (piece > 0) download(piece - 1);
    }
    download(pieces() - 1);
    cuda::finish(stream);
    cuda::finish(transfers_->copier.stream());
  }

  void upload(std::int64_t piece) {
    for (const cuda::Array& input : inputs()) {
      if (input.place == Place::device) continue;
      transfers_->copier.upload(on_device(input, piece), in_callers(input, piece),
                                piece_bytes(input), input.place);
    }
    transfers_->uploaded.record(transfers_->copier.stream());
  }

  void compute(std::int64_t piece, CUstream stream, const Enqueue& enqueue) {
    std::vector<const void*> from;
    std::vector<void*> to;
    for (const cuda::Array& input : inputs()) from.push_back(on_device(input, piece));
    for (const cuda::Array& output : outputs()) to.push_back(on_device(output, piece));
    transfers_->uploaded.hold_back(stream);
    enqueue(layout_.piece_items, from, to);
    transfers_->computed[piece % 2].record(stream);
  }

  void download(std::int64_t piece) {
    transfers_->computed[piece % 2].hold_back(transfers_->copier.stream());
    for (const cuda::Array& output : outputs()) {
      if (output.place == Place::device) continue;
      transfers_->copier.download(in_callers(output, piece), on_device(output, piece),
                                  piece_bytes(output), output.place);
    }
  }

  [[nodiscard]] std::int64_t pieces() const {
    return (layout_.items + layout_.piece_items - 1) / layout_.piece_items;
  }
  [[nodiscard]] std::size_t piece_bytes(const cuda::Array& array) const {
    return layout_.piece_items * array.item_bytes;
  }
  // The last piece is moved back to end with the batch, so that all are of one size.
  [[nodiscard]] std::byte* in_callers(const cuda::Array& array, std::int64_t piece) const {
    const std::int64_t last = layout_.items - layout_.piece_items;
    return array.start + std::min(piece * layout_.piece_items, last) * array.item_bytes;
  }
  [[nodiscard]] std::byte* on_device(const cuda::Array& array, std::int64_t piece) const {
    if (array.place == Place::device) return in_callers(array, piece);
    return static_cast<std::byte*>(array.buffers[piece % 2].get());
  }

  cuda::Context context_;
  std::shared_ptr<Device> device_;
  BatchLayout layout_;
  std::vector<cuda::Array> arrays_;  // the inputs, then the outputs
  std::optional<Transfers> transfers_;
};

Staging::Staging(std::optional<int> ordinal, const BatchLayout& layout)
    : pipeline_(std::make_unique<Pipeline>(ordinal, layout)) {}

Staging::~Staging() = default;

void Staging::run(std::span<const void* const> inputs, std::span<void* const> outputs,
                  Stream stream, const Enqueue& enqueue) {
  pipeline_->run(inputs, outputs, static_cast<CUstream>(stream), enqueue);
}

}  // namespace autogpu
