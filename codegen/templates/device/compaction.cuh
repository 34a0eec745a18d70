#include "block_totals.cuh"
#include "look_back.cuh"
// Moves the items that are kept to the front, in order, in one pass. A thread holds the flags of 32
// items as bits, and a look-back counts those that earlier tiles keep. The blocks after the last
// tile look back for the whole count, and fill the rest with zeros.

template <class Item, int Batch, int Threads>
class Compaction {
 public:
  // Of `count` items, in `tiles` tiles, at most `size` are stored. keeps(at) gives a flag, load(at)
  // an item; store(at, item) takes a result, and report(kept) the whole count. `links` holds the
  // counter of tickets, and then the memory of the look-back.
  template <class Keeps, class Load, class Store, class Report>
  __device__ __forceinline__ static void run(long long count, long long size, unsigned tiles,
                                             long long* links, Keeps keeps, Load load, Store store,
                                             Report report) {
    __shared__ Ticket ticket;
    __shared__ int kept_by_warp[Threads / 32];
    __shared__ long long kept_before;
    if (threadIdx.x == 0) {
      ticket = Ticket::draw(links);
    }
    __syncthreads();
    const bool fills = ticket.number >= tiles;
    const long long first = ticket.number * span + threadIdx.x / 32 * 1024 + threadIdx.x % 32;
    const unsigned flags = fills ? 0
                           : (ticket.number + 1LL) * span <= count
                               ? flags_of<true>(first, count, keeps)
                               : flags_of<false>(first, count, keeps);
    const BlockTotal<Threads, int, Add> kept(__popc(flags), kept_by_warp);
    __syncthreads();
    if (threadIdx.x < 32) {
      const LookBack<long long, 1> look_back(links + 1, 0, tiles + 1, ticket.epoch);
      const auto add = [](long long a, long long b, int /*level*/) { return a + b; };
      if (!fills) {
        look_back.publish(ticket.number, kept.get(), add);
      }
      const long long before = look_back.prefix(fills ? tiles : ticket.number, 0, add);
      if (threadIdx.x == 0) {
        kept_before = before;
      }
    }
    __syncthreads();

    long long place = kept_before;
    if (fills) {
      if (ticket.number == tiles && threadIdx.x == 0) {
        report(place);
      }
      place += (ticket.number - tiles) * span;
      for (long long at = place + threadIdx.x; at < lesser(place + span, size); at += Threads) {
        store(at, Item{});
      }
      return;
    }
    for (unsigned warp = 0; warp < threadIdx.x / 32; ++warp) {
      place += kept_by_warp[warp];
    }
    if (place < size && kept_by_warp[threadIdx.x / 32] > 0) {
      move_kept(first, flags, place, int(lesser(size - place, 1024)), load, store);
    }
  }

 private:
  static constexpr long long span = 32 * Threads;

  // Bit i is for the item 32 i places after the first.
  template <bool IsWhole, class Keeps>
  __device__ __forceinline__ static unsigned flags_of(long long first, long long count,
                                                      Keeps keeps) {
    constexpr int batch = IsWhole ? Batch : 4;
    unsigned flags = 0;
#pragma unroll 1
    for (int turn = 0; turn < 32; turn += batch) {
#pragma unroll
      for (int i = turn; i < turn + batch; ++i) {
        const long long at = first + 32 * i;
        flags |= unsigned(IsWhole ? keeps(at) : keeps(lesser(at, count - 1)) && at < count) << i;
      }
    }
    return flags;
  }

  // For a whole warp, which has `room` places from `place` on.
  template <class Load, class Store>
  __device__ __forceinline__ static void move_kept(long long first, unsigned flags, long long place,
                                                   int room, Load load, Store store) {
    constexpr int batch = Batch < 8 ? Batch : 8;
    const unsigned earlier_lanes = (1U << threadIdx.x % 32) - 1;
    int taken = 0;
#pragma unroll 1
    for (int turn = 0; turn < 32; turn += batch, flags >>= batch) {
      Item items[batch] = {};  // their loads are in flight together
#pragma unroll
      for (int i = 0; i < batch; ++i) {
        if ((flags >> i & 1) != 0) {
          items[i] = load(first + 32 * (turn + i));
        }
      }
#pragma unroll
      for (int i = 0; i < batch; ++i) {
        const bool is_kept = (flags >> i & 1) != 0;
        const unsigned lanes = lanes_where(is_kept);
        const int rank = taken + __popc(lanes & earlier_lanes);
        if (is_kept && rank < room) {
          store(place + rank, items[i]);
        }
        taken += __popc(lanes);
      }
    }
  }
};
