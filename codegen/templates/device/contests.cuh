#include "keys.cuh"
// A warp selects the best entries of a line, or of a part of one.

// The lesser key wins, and then the lesser index.
template <class Key>
struct alignas(16) Entry {
  Key key;
  long long index;

  __device__ static Entry worst() { return {~Key(0), ~0ULL >> 1}; }
  __device__ bool beats(Entry other) const {
    return key < other.key || (key == other.key && index < other.index);
  }
};

// Which numbers win.
template <class T, bool Greatest, bool NanFirst>
struct Preference {
  using Key = typename Keys<T>::Key;

  __device__ __forceinline__ static Key key(T x) {
    if (is_nan(x)) {
      return NanFirst ? Key(0) : ~Key(0);
    }
    const Key ascending = Keys<T>::of(x == T(0) ? T(0) : x);  // -0 ties with 0
    return Greatest ? ~ascending : ascending;
  }
};

[[maybe_unused]] __device__ __forceinline__ int own_lane() { return threadIdx.x % 32; }

[[maybe_unused]] __device__ __forceinline__ long long own_warp() {
  return 1LL * blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32;
}

// How many of these lanes come before this one.
[[maybe_unused]] __device__ __forceinline__ int lanes_before(unsigned lanes) {
  return __popc(lanes & ((1U << own_lane()) - 1));
}

// Entries that beat the bar gather in shared memory. When there is no more room they are sorted and
// cut to the number wanted, which raises the bar. Capacity is a power of two, and must exceed that
// number by 32 unless it holds all that is offered. All lanes make each call.
template <class Key, int Capacity>
class Contest {
 public:
  __device__ Contest(Entry<Key>* storage, long long wanted)
      : entries_(storage), wanted_(int(lesser(wanted, Capacity))) {
    while (room_ < Capacity && room_ < 2 * wanted_ + 32) {
      room_ *= 2;
    }
  }

  // Only an entry that beats this can still win.
  __device__ Entry<Key> bar() const { return bar_; }

  __device__ __forceinline__ void offer(Entry<Key> entry) {
    const bool passes = entry.beats(bar_);
    const unsigned lanes = lanes_where(passes);
    if (size_ + __popc(lanes) > room_) {
      settle();
    }
    if (passes) {
      entries_[size_ + lanes_before(lanes)] = entry;
    }
    size_ += __popc(lanes);
  }

  // After this, the winners so far stand in order.
  __device__ __forceinline__ void settle() {
    sort(entries_, size_);
    if (size_ >= wanted_) {
      size_ = wanted_;
      bar_ = entries_[size_ - 1];
    }
  }

  __device__ int size() const { return size_; }
  __device__ Entry<Key> operator[](int rank) const { return entries_[rank]; }

 private:
  // A bitonic network whose comparators all point one way, so those past the end can be left out.
  __device__ __noinline__ static void sort(Entry<Key>* entries, int size) {
    __syncwarp();
    for (int half = 1; half < size; half *= 2) {
      for (int gap = half; gap > 0; gap /= 2) {
        for (int pair = own_lane(); pair < size; pair += 32) {
          const int low = 2 * pair - (pair & (gap - 1));
          const int high = low ^ (gap == half ? 2 * gap - 1 : gap);
          if (low >= size) {
            break;
          }
          if (high < size) {
            const Entry<Key> first = entries[low];
            const Entry<Key> second = entries[high];
            if (second.beats(first)) {
              entries[low] = second;
              entries[high] = first;
            }
          }
        }
        __syncwarp();
      }
    }
  }

  Entry<Key>* entries_;
  int wanted_;
  int room_ = 64;
  int size_ = 0;
  Entry<Key> bar_ = Entry<Key>::worst();
};

// A single winner needs only registers.
template <class Key>
class Contest<Key, 1> {
 public:
  __device__ Contest(Entry<Key>* /*storage*/, long long /*wanted*/) {}

  __device__ Entry<Key> bar() const { return bar_; }
  __device__ __forceinline__ void offer(Entry<Key> entry) {
    own_ = entry.beats(own_) ? entry : own_;
  }

  __device__ __forceinline__ void settle() {
#pragma unroll
    for (int bits = 16; bits > 0; bits /= 2) {
      offer({from_lane(own_.key, bits), from_lane(own_.index, bits)});
    }
    bar_ = own_;
  }

  __device__ int size() const { return bar_.beats(Entry<Key>::worst()); }
  __device__ Entry<Key> operator[](int /*rank*/) const { return bar_; }

 private:
  Entry<Key> own_ = Entry<Key>::worst();
  Entry<Key> bar_ = Entry<Key>::worst();
};

// Offers key_of(first) to key_of(end - 1), and settles. A lane works out Batch keys at once.
template <int Batch, class Key, int Capacity, class KeyOf>
__device__ __forceinline__ void hold_contest(Contest<Key, Capacity>& contest, long long first,
                                             long long end, const KeyOf& key_of) {
  for (; first < end; first += 32 * Batch) {
    Key keys[Batch];
    bool may_pass = false;
#pragma unroll
    for (int i = 0; i < Batch; ++i) {
      keys[i] = key_of(lesser(first + 32 * i + own_lane(), end - 1));
      may_pass |= keys[i] <= contest.bar().key;
    }
    if (Capacity > 1 && lanes_where(may_pass) == 0) {
      continue;
    }
#pragma unroll
    for (int i = 0; i < Batch; ++i) {
      const long long index = first + 32 * i + own_lane();
      contest.offer(index < end ? Entry<Key>{keys[i], index} : Entry<Key>::worst());
    }
  }
  contest.settle();
}

// Each line is cut into parts of `span` elements, and each part has a sorted list of its winners.
struct Shortlists {
  long long length;  // of a line
  long long span;
  long long wanted;

  __device__ long long parts() const { return (length + span - 1) / span; }
  __device__ long long pitch() const { return lesser(wanted, span); }
  __device__ long long size(long long part) const { return lesser(pitch(), length - part * span); }
  __device__ long long start(long long line, long long part) const {
    return (line * parts() + part) * pitch();
  }
};

// How many entries of a sorted list beat this one.
template <class Key>
__device__ __forceinline__ long long count_better(const Entry<Key>* list, long long size,
                                                  Entry<Key> entry) {
  long long low = 0;
  while (low < size) {
    const long long middle = (low + size) / 2;
    if (list[middle].beats(entry)) {
      low = middle + 1;
    } else {
      size = middle;
    }
  }
  return low;
}
