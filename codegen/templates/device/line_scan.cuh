#include "look_back.cuh"
// Scans lines in one pass over memory, with a join that need not commute and has no identity.
//
// A run is 2^k items that start at a multiple of 2^k, and its total is the join of its halves. What
// comes before item i is a run for each bit of i, joined from the left. Chunks, tiles and the nodes
// of the look-back are all runs, so the bracketing is the same however the line is cut.
//
// A block keeps a tile of a few lines in shared memory, where each thread owns a chunk of one line:
//
//   1. each thread totals its chunk, and the block joins those totals into runs;
//   2. warps publish the tile's totals, and look back for what comes before it;
//   3. each thread goes through its chunk again, from what comes before that.

enum class Gives { inclusive, exclusive, last };

// The state of a scan that joins the items as they are. Those of reductions.cuh serve as well.
template <class Item>
struct Itself {
  Item item;

  __device__ static Itself of(const Item& x, long long /*index*/) { return {x}; }
  __device__ Item result() const { return item; }
};

// How the lines are cut. A tile has `width` of them, at most 32 if a line takes several tiles.
struct ScanLayout {
  long long lines;
  long long length;
  int width;  // this and the chunk are powers of two
  int chunk;
  unsigned groups;  // of lines
  unsigned tiles;   // of a line
};

// A chunk has at most `Chunk` items, of which `Batch` are loaded at once. A warp looks back along
// `Columns` lines at once. `AlongTime` says whether neighbours in memory belong to one line.
template <class Item, class State, Gives What, int Chunk, int Batch, int Threads, int Columns,
          bool AlongTime>
class LineScan {
 public:
  struct Shared {
    State runs[Threads];  // for each chunk, the longest run that ends with it
    Prefix<State> before_tile[32];
    Ticket ticket;
    Item items[Threads * (Chunk + 1)];  // a gap after each chunk spreads them over the banks
  };

  // load(line, time) gives an item, join(line, earlier, later) a state, and store(line, time, item)
  // takes a result. `links` holds the counter of tickets, and then the memory of the look-back.
  template <class Load, class Join, class Store>
  __device__ __forceinline__ static void run(const ScanLayout& layout, long long* links, Load load,
                                             Join join, Store store) {
    Shared& shared = *dynamic_shared<Shared>();
    const bool looks_back = layout.tiles > 1;
    if (looks_back) {
      if (threadIdx.x == 0) {
        shared.ticket = Ticket::draw(links);
      }
      __syncthreads();
    }
    const Tile tile(layout, looks_back ? shared.ticket.number : blockIdx.x);
    load_tile(tile, shared, load);
    __syncthreads();

    const auto own_join = [&](const State& earlier, const State& later) {
      return State{join(tile.line(tile.own_line()), earlier, later)};
    };
    const Items items{shared.items + tile.own_slot(), 1 << tile.pitch_bits(), layout.chunk};
    join_chunks(tile, items.template total<Chunk>(0, own_join), shared, own_join);
    if (looks_back) {
      link_tiles(tile, layout, links + 1, shared, join);
      __syncthreads();
    }

    const int ahead = tile.times - 1 - tile.own_chunk() * layout.chunk;  // to the tile's last time
    const bool ends_line = tile.is_last && ahead < layout.chunk;
    if (ahead >= 0 && tile.own_line() < tile.lines && (What != Gives::last || ends_line)) {
      const Prefix<State> start =
          looks_back ? shared.before_tile[tile.own_line()] : Prefix<State>{};
      items.template sweep<Chunk>(0, before_chunk(tile, start, shared, own_join), own_join);
      if constexpr (What == Gives::last) {
        store(tile.line(tile.own_line()), 0, items[ahead]);
      }
    }
    if constexpr (What != Gives::last) {
      __syncthreads();
      store_tile(tile, shared, store);
    }
  }

 private:
  static constexpr int thread_bits = log2_of(Threads);
  static constexpr int shortest_chunk = Chunk < 4 ? Chunk : 4;

  struct Place {
    int line, time, slot;
  };

  struct Tile {
    // Lines go first, so that with many of them an earlier tile has long been done.
    __device__ Tile(const ScanLayout& layout, unsigned ticket)
        : width_bits(bits_of(layout.width)),
          chunk_bits(bits_of(layout.chunk)),
          group(ticket % layout.groups),
          number(ticket / layout.groups),
          lines(layout.width == 1 ? 1 : lesser(layout.lines - first_line(), layout.width)),
          times(lesser(layout.length - first_time(), 1 << span_bits())),
          is_last(number == layout.tiles - 1) {}

    __device__ static int bits_of(int power_of_two) { return __popc(power_of_two - 1); }
    __device__ int team_bits() const { return thread_bits - width_bits; }  // chunks of a line
    __device__ int span_bits() const { return team_bits() + chunk_bits; }
    // From an item, or a chunk's thread, to the next of the same line.
    __device__ int pitch_bits() const { return AlongTime ? 0 : width_bits; }

    __device__ long long first_line() const { return 1LL * group << width_bits; }
    __device__ long long first_time() const { return 1LL * number << span_bits(); }
    __device__ bool is_whole() const {
      return 1 << chunk_bits == Chunk && lines == 1 << width_bits && times == 1 << span_bits();
    }

    // What lies outside the array repeats its edge, and is never stored.
    __device__ long long line(int i) const { return first_line() + (i < lines ? i : lines - 1); }
    __device__ long long time(int i) const { return first_time() + (i < times ? i : times - 1); }

    __device__ int own_line() const {
      return AlongTime ? threadIdx.x >> team_bits() : threadIdx.x & ((1 << width_bits) - 1);
    }
    __device__ int own_chunk() const {
      return AlongTime ? threadIdx.x & ((1 << team_bits()) - 1) : threadIdx.x >> width_bits;
    }
    __device__ int owner(int line, int chunk) const {
      return AlongTime ? (line << team_bits()) + chunk : (chunk << width_bits) + line;
    }
    __device__ int own_slot() const {
      return threadIdx.x + (threadIdx.x >> pitch_bits() << (pitch_bits() + chunk_bits));
    }

    // Of the item that this thread moves in that turn. A place is made of the bits of a position,
    // so it adds up over the thread and the turn, and the latter often folds into a constant.
    __device__ __forceinline__ Place place(int turn) const {
      const Place own = place_at(threadIdx.x);
      const Place step = place_at(turn * Threads);
      return {own.line + (AlongTime ? step.line : 0), own.time + step.time, own.slot + step.slot};
    }
    __device__ __forceinline__ Place place_at(int position) const {
      return {AlongTime ? position >> span_bits() : position & ((1 << width_bits) - 1),
              AlongTime ? position & ((1 << span_bits()) - 1) : position >> width_bits,
              position + (position >> (pitch_bits() + chunk_bits) << pitch_bits())};
    }

    int width_bits;
    int chunk_bits;
    unsigned group;
    unsigned number;
    int lines;  // that lie inside the array
    int times;
    bool is_last;
  };

  // A thread's chunk. Its methods take the run of `Size` items from `at` on.
  struct Items {
    __device__ Item& operator[](int i) const { return first[i * pitch]; }

    template <int Size, class Join>
    __device__ __forceinline__ State total(int at, Join join) const {
      if constexpr (Size == 1) {
        return State::of((*this)[at], 0);
      } else {
        const State left = total<Size / 2>(at, join);
        return at == 0 && Size > count ? left : join(left, total<Size / 2>(at + Size / 2, join));
      }
    }

    // Gives the total too, and leaves results in place of the items.
    template <int Size, class Join>
    __device__ __forceinline__ State sweep(int at, const Prefix<State>& before, Join join) const {
      if constexpr (Size == 1) {
        const State own = total<1>(at, join);
        const Prefix<State> taken = What == Gives::exclusive ? before : before.then(own, join);
        (*this)[at] = convert<Item>(taken.total.result());
        return own;
      } else {
        const State left = sweep<Size / 2>(at, before, join);
        return at == 0 && Size > count
                   ? left
                   : join(left, sweep<Size / 2>(at + Size / 2, before.then(left, join), join));
      }
    }

    Item* first;
    int pitch;
    int count;
  };

  template <class Join>
  __device__ __forceinline__ static void join_chunks(const Tile& tile, State run, Shared& shared,
                                                     Join join) {
    shared.runs[threadIdx.x] = run;
#pragma unroll 1
    for (int half = 1; half < 1 << tile.team_bits(); half *= 2) {
      __syncthreads();
      if (((tile.own_chunk() + 1) & (2 * half - 1)) == 0) {
        run = join(shared.runs[threadIdx.x - (half << tile.pitch_bits())], run);
        shared.runs[threadIdx.x] = run;
      }
    }
    __syncthreads();
  }

  template <class Join>
  __device__ __forceinline__ static Prefix<State> before_chunk(const Tile& tile,
                                                               Prefix<State> before,
                                                               const Shared& shared, Join join) {
    const int chunk = tile.own_chunk();
#pragma unroll 1
    for (int size = 1 << tile.team_bits() >> 1; size > 0; size /= 2) {
      if ((chunk & size) != 0) {
        before = before.then(shared.runs[tile.owner(tile.own_line(), (chunk & -size) - 1)], join);
      }
    }
    return before;
  }

  // All of a warp's lines are published before it waits for any prefix.
  template <class Join>
  __device__ __forceinline__ static void link_tiles(const Tile& tile, const ScanLayout& layout,
                                                    long long* memory, Shared& shared, Join join) {
    const int bundles = (layout.width + Columns - 1) / Columns;
    const auto for_own_lines = [&](auto visit) {
#pragma unroll 1
      for (int bundle = threadIdx.x / 32; bundle < bundles; bundle += Threads / 32) {
        const int line = bundle * Columns + threadIdx.x % Columns;
        visit(line,
              LookBack<State, Columns>(memory, 1LL * tile.group * bundles + bundle, layout.tiles,
                                       shared.ticket.epoch),
              [&](const State& earlier, const State& later, int /*level*/ = 0) {
                return State{join(tile.line(line), earlier, later)};
              });
      }
    };
    if (!tile.is_last) {
      for_own_lines([&](int line, const auto& look_back, auto line_join) {
        const int last = tile.owner(line & (layout.width - 1), (1 << tile.team_bits()) - 1);
        look_back.publish(tile.number, shared.runs[last], line_join);
      });
    }
    if (What != Gives::last || tile.is_last) {
      for_own_lines([&](int line, const auto& look_back, auto line_join) {
        const Prefix<State> before = look_back.binary_prefix(tile.number, line_join);
        if (Slots<Columns>::own() == 0) {
          shared.before_tile[line] = before;
        }
      });
    }
  }

  template <class Load>
  __device__ __forceinline__ static void load_tile(const Tile& tile, Shared& shared, Load load) {
    if (tile.is_whole()) {
      load_turns<Batch, true>(tile, Chunk, shared, load);
    } else if (1 << tile.chunk_bits == Chunk) {
      load_turns<(Batch < 16 ? Batch : 16), false>(tile, Chunk, shared, load);
    } else {
      load_turns<shortest_chunk, false>(tile, 1 << tile.chunk_bits, shared, load);
    }
  }

  template <int Count, bool IsWhole, class Load>
  __device__ __forceinline__ static void load_turns(const Tile& tile, int turns, Shared& shared,
                                                    Load load) {
#pragma unroll 1
    for (int first = 0; first < turns; first += Count) {
      Item items[Count];  // their loads are in flight together
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        const Place place = tile.place(first + i);
        items[i] = IsWhole ? load(tile.first_line() + place.line, tile.first_time() + place.time)
                           : load(tile.line(place.line), tile.time(place.time));
      }
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        shared.items[tile.place(first + i).slot] = items[i];
      }
    }
  }

  template <class Store>
  __device__ __forceinline__ static void store_tile(const Tile& tile, const Shared& shared,
                                                    Store store) {
    const auto put = [&](const Place& place) {
      store(tile.first_line() + place.line, tile.first_time() + place.time,
            shared.items[place.slot]);
    };
    if (tile.is_whole()) {
#pragma unroll 1
      for (int first = 0; first < Chunk; first += Batch) {
#pragma unroll
        for (int i = 0; i < Batch; ++i) {
          put(tile.place(first + i));
        }
      }
      return;
    }
#pragma unroll 4
    for (int turn = 0; turn < 1 << tile.chunk_bits; ++turn) {
      const Place place = tile.place(turn);
      if (place.line < tile.lines && place.time < tile.times) {
        put(place);
      }
    }
  }
};
