// The factors of a matrix product, and their way into shared memory. A line is a row of the left
// factor or a column of the right one; k counts along the lines.

// The elements of `Lines` lines at `Depth` values of k, in shared memory. As in the factor, either
// k or the line is the fast index. `Gap` elements after each four lines keep the banks apart.
template <class T, int Lines, int Depth, int Threads, int Gap, bool AlongLines>
struct Panel {
  static constexpr int elements = Lines * Depth + Lines / 4 * Gap + 2 * Depth;
  static constexpr int pack = 16 / sizeof(T);
  static constexpr int packs_across = (AlongLines ? Depth : Lines) / pack;
  static constexpr int pass = Threads / packs_across;  // how far apart a thread's packs lie
  static constexpr int packs = (AlongLines ? Lines : Depth) / pass;
  static_assert(pass * packs * packs_across * pack == Lines * Depth);

  T* items;

  __device__ static constexpr int offset(int slow, int fast) {
    return (AlongLines ? slow * Depth + slow / 4 * Gap : slow * Lines + slow / 4 * 8) + fast;
  }

  // The thread's share in filling it: pack i starts at (own_slow() + i * pass, own_fast()).
  __device__ static int own_slow() { return threadIdx.x / packs_across; }
  __device__ static int own_fast() { return threadIdx.x % packs_across * pack; }
  __device__ T* own_pack(int i) const {
    return items + offset(own_slow(), own_fast()) + offset(i * pass, 0);
  }

  // Sets each element of pack i to function(element, line, k), or to zero beyond the ends.
  template <class Function>
  __device__ __forceinline__ void change_pack(int i, int lines, int depth,
                                              const Function& function) const {
    auto& own = *reinterpret_cast<Pack<T, pack>*>(own_pack(i));
    Pack<T, pack> changed = own;
#pragma unroll
    for (int j = 0; j < pack; ++j) {
      const int line = AlongLines ? own_slow() + i * pass : own_fast() + j;
      const int k = AlongLines ? own_fast() + j : own_slow() + i * pass;
      const T x = function(changed.items[j], line < lines ? line : 0, k < depth ? k : 0);
      changed.items[j] = line < lines && k < depth ? x : T{};
    }
    own = changed;
  }

  // The same panel from a later line and k on, both multiples of 4.
  __device__ Panel from(unsigned line, unsigned k) const {
    return {items + (AlongLines ? line / 4 * offset(4, 0) + k : k / 4 * offset(4, 0) + line)};
  }

  // The first four lines at the first four k.
  __device__ __forceinline__ void read(T (&square)[4][4]) const {
#pragma unroll
    for (int slow = 0; slow < 4; ++slow) {
      const auto four = *reinterpret_cast<const Pack<T, 4>*>(items + offset(slow, 0));
#pragma unroll
      for (int fast = 0; fast < 4; ++fast) {
        (AlongLines ? square[slow][fast] : square[fast][slow]) = four.items[fast];
      }
    }
  }
};

// A factor starts to fill a panel with `depth` values of k from `first_k` on, and finishes once the
// thread's copies have arrived. The rest of the panel gets zeros. `lines` may exceed the panel's.

// In global memory, with any alignment.
template <class T, bool AlongLines>
struct StoredFactor {
  static constexpr bool along_lines = AlongLines;

  const T* first;
  long long stride;  // of the slow index
  long long lines;
  long long step = 1;  // of the fast index

  template <class Panel>
  __device__ __forceinline__ void start(Panel panel, long long first_k, int depth) const {
    constexpr int pack = Panel::pack;
    const int width = static_cast<int>(lesser(lines, 1 << 30));
    const int slow_left = (AlongLines ? width : depth) - Panel::own_slow();
    const int fast_extent = AlongLines ? depth : width;
    const int fast_left = fast_extent - Panel::own_fast();
    const T* source = first + first_k * (AlongLines ? step : stride) +
                      (Panel::own_slow() * stride + Panel::own_fast() * step);
    const bool in_packs = step == 1 && reinterpret_cast<unsigned long long>(first) % 16 == 0 &&
                          (stride | fast_extent) % pack == 0;
    if (in_packs) {
      const int wanted = fast_left > 0 ? slow_left : 0;
#pragma unroll
      for (int i = 0; i < Panel::packs; ++i, source += Panel::pass * stride) {
        copy_async<16>(panel.own_pack(i), source, i * Panel::pass < wanted);
      }
      return;
    }
#pragma unroll 1
    for (int i = 0; i < Panel::packs; ++i, source += Panel::pass * stride) {
#pragma unroll
      for (int j = 0; j < pack; ++j) {
        copy_async<sizeof(T)>(panel.own_pack(i) + j, source + j * step,
                              i * Panel::pass < slow_left && j < fast_left);
      }
    }
  }

  template <class Panel>
  __device__ void finish(Panel /*panel*/, long long /*first_k*/, int /*depth*/) const {}
};

// Whose elements are element(line, k).
template <class T, bool AlongLines, class Element>
struct ComputedFactor {
  static constexpr bool along_lines = AlongLines;

  long long lines;
  Element element;

  template <class Panel>
  __device__ __forceinline__ void start(Panel panel, long long first_k, int depth) const {
#pragma unroll 4
    for (int i = 0; i < Panel::packs; ++i) {
      panel.change_pack(i, static_cast<int>(lesser(lines, 1 << 30)), depth,
                        [&](T, int line, int k) { return element(line, first_k + k); });
    }
  }

  template <class Panel>
  __device__ void finish(Panel /*panel*/, long long /*first_k*/, int /*depth*/) const {}
};

template <class T, bool AlongLines, class Element>
__device__ ComputedFactor<T, AlongLines, Element> computed_factor(long long lines,
                                                                  Element element) {
  return {lines, element};
}

// Whose elements are map(x, line, k) for those of a stored one.
template <class Stored, class Map>
struct MappedFactor : Stored {
  Map map;

  template <class Panel>
  __device__ __forceinline__ void finish(Panel panel, long long first_k, int depth) const {
#pragma unroll
    for (int i = 0; i < Panel::packs; ++i) {
      panel.change_pack(i, static_cast<int>(lesser(this->lines, 1 << 30)), depth,
                        [&](auto x, int line, int k) { return map(x, line, first_k + k); });
    }
  }
};

template <class Stored, class Map>
__device__ MappedFactor<Stored, Map> mapped(Stored stored, Map map) {
  return {stored, map};
}
