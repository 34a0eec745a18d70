#include "codegen/buffer_reuse.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "codegen/plan_usage.hpp"

namespace autogpu {
namespace {

// From the first launch that points to a buffer to the last.
struct Life {
  int first = 0;
  int last = 0;
};

// Buffers that take turns in one piece of memory.
struct Share {
  std::vector<int> buffers;
  std::vector<Life> lives;
  std::set<Size> bytes;
};

Size bytes_in(const Buffer& buffer) { return buffer.count * bytes_of(buffer.element); }

// What a loop's cursors point to, and what it reads from before it, must last for all its rounds.
void outlast_loops(const std::vector<Launch>& launches, std::vector<Share>& shares) {
  for (int first = 0; first < launches.size(); ++first) {
    for (const Repeat& repeat : launches[first].repeats) {
      const std::set<int> moved = buffers_moved(repeat);
      for (Share& share : shares) {
        Life& life = share.lives.front();
        if (moved.contains(share.buffers.front()) || (life.first < first && life.last >= first)) {
          life.last = std::max(life.last, first + repeat.launches - 1);
        }
      }
    }
  }
}

// A share for each computed buffer that no launch but these uses, in order of birth.
std::vector<Share> private_buffers(const Alternative& alternative,
                                   const std::vector<Launch>& launches) {
  std::set<int> excluded = buffers_passed<ByValue>(all_launches(alternative));
  for (const auto* phase : {&alternative.probe, &alternative.setup, &alternative.run}) {
    if (phase != &launches) {
      excluded.merge(buffers_passed<Pointer>(*phase));
    }
  }
  std::vector<Share> shares;
  std::map<int, std::size_t> share_of;
  for (int time = 0; time < launches.size(); ++time) {
    for (const int index : buffers_passed<Pointer>({launches[time]})) {
      const Buffer& buffer = alternative.buffers[index];
      if (buffer.role != BufferRole::computed || excluded.contains(index)) {
        continue;
      }
      if (share_of.emplace(index, shares.size()).second) {
        shares.push_back({{index}, {{time, time}}, {bytes_in(buffer)}});
      }
      shares[share_of[index]].lives.front().last = time;
    }
  }
  outlast_loops(launches, shares);
  return shares;
}

bool take_turns(const Share& a, const Share& b) {
  return std::ranges::all_of(a.lives, [&](Life one) {
    return std::ranges::all_of(
        b.lives, [&](Life other) { return one.last < other.first || other.last < one.first; });
  });
}

// A Size may have only so many parts, and a share's is the greatest of all its buffers'.
bool is_short(const Share& a, const Share& b) {
  std::size_t characters = 0;
  for (const Size& bytes : a.bytes) {
    characters += bytes.text().size();
  }
  return characters + b.bytes.begin()->text().size() <= 6000;
}

// Joins each share to the first earlier one that has room in time.
std::vector<Share> merged(std::vector<Share> shares, bool only_equal_sizes) {
  std::vector<Share> kept;
  for (Share& share : shares) {
    const auto host = std::ranges::find_if(kept, [&](const Share& earlier) {
      const bool equal_sizes = earlier.bytes == share.bytes;
      return (equal_sizes || !only_equal_sizes) && take_turns(earlier, share) &&
             (equal_sizes || is_short(earlier, share));
    });
    if (host == kept.end()) {
      kept.push_back(std::move(share));
    } else {
      std::ranges::copy(share.buffers, std::back_inserter(host->buffers));
      std::ranges::copy(share.lives, std::back_inserter(host->lives));
      host->bytes.merge(share.bytes);
    }
  }
  return kept;
}

// As a balanced tree, which stays shallow however many sizes there are.
Size greatest(std::span<const Size> sizes) {
  const std::size_t half = sizes.size() / 2;
  return half == 0 ? sizes.front()
                   : greater(greatest(sizes.first(half)), greatest(sizes.subspan(half)));
}

void renumber(Repeat& repeat, const std::vector<int>& numbers) {
  for (Carry& carry : repeat.carries) {
    for (int* buffer : {&carry.current, &carry.next, &carry.start, &carry.end}) {
      *buffer = numbers[*buffer];
    }
    if (carry.spare) {
      carry.spare = numbers[*carry.spare];
    }
  }
  for (Slicing& slicing : repeat.slicings) {
    slicing = {numbers[slicing.cursor], numbers[slicing.array]};
  }
}

// Drops the buffers that have a host, and points to that instead.
void renumber(Alternative& alternative, const std::map<int, int>& hosts) {
  std::vector<Buffer> kept;
  std::vector<int> numbers;
  for (int index = 0; index < alternative.buffers.size(); ++index) {
    numbers.push_back(static_cast<int>(kept.size()));
    if (!hosts.contains(index)) {
      kept.push_back(std::move(alternative.buffers[index]));
    }
  }
  for (const auto& [guest, host] : hosts) {
    numbers[guest] = numbers[host];
  }
  alternative.buffers = std::move(kept);
  if (alternative.guard) {
    alternative.guard = numbers[*alternative.guard];
  }
  for (auto* phase : {&alternative.probe, &alternative.setup, &alternative.run}) {
    for (Launch& launch : *phase) {
      for (Repeat& repeat : launch.repeats) {
        renumber(repeat, numbers);
      }
      for (Argument& argument : launch.arguments) {
        if (auto* pointer = std::get_if<Pointer>(&argument)) {
          pointer->buffer = numbers[pointer->buffer];
        } else if (auto* value = std::get_if<ByValue>(&argument)) {
          value->buffer = numbers[value->buffer];
        }
      }
    }
  }
}

}  // namespace

void reuse_buffers(Alternative& alternative) {
  std::map<int, int> hosts;
  for (const auto* phase : {&alternative.setup, &alternative.run}) {
    // Open sizes cannot be compared. Equal ones go together first, lest a small buffer take the
    // place that a large one needs.
    for (const Share& share : merged(merged(private_buffers(alternative, *phase), true), false)) {
      const int host = share.buffers.front();
      if (share.bytes.size() > 1) {
        alternative.buffers[host].element = ElementType::u8;
        alternative.buffers[host].count = greatest(Shape(share.bytes.begin(), share.bytes.end()));
      }
      for (const int guest : std::span(share.buffers).subspan(1)) {
        hosts.emplace(guest, host);
      }
    }
  }
  renumber(alternative, hosts);
}

}  // namespace autogpu
