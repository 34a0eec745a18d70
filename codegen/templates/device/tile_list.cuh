// The tiles that one kernel leaves to the next. Few are, so a list shares them out more evenly than
// a block for each tile would. The second kernel leaves the list empty again.
//
// In memory: the length, a count of finished blocks, a flag for each tile, and then the list.
class TileList {
 public:
  __device__ TileList(int* memory, long long tiles)
      : counts_(memory), flags_(memory + 2), list_(flags_ + tiles) {}

  __device__ void add(long long tile) const {
    if (flags_[tile] == 0 && atomicExch(&flags_[tile], 1) == 0) {
      list_[atomicAdd(&counts_[0], 1)] = tile;
    }
  }

  // Calls body(tile) for each, with all the threads of one block.
  template <class Body>
  __device__ __forceinline__ void drain(Body body) const {
    const unsigned length = counts_[0];
    if (length == 0) {
      return;
    }
#pragma unroll 1
    for (unsigned i = blockIdx.x; i < length; i += gridDim.x) {
      const int tile = list_[i];
      body(tile);
      if (threadIdx.x == 0) {
        flags_[tile] = 0;
      }
      __syncthreads();
    }
    __syncthreads();  // every thread has read the length
    if (threadIdx.x == 0 && atomicAdd(&counts_[1], 1) == int(gridDim.x) - 1) {
      counts_[0] = counts_[1] = 0;
    }
  }

 private:
  int* counts_;
  int* flags_;
  int* list_;
};
