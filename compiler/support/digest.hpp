// Hashes of content, wide enough to stand for the content itself.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace autogpu {

struct Digest {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  friend auto operator<=>(const Digest&, const Digest&) = default;
};

Digest digest_of(std::span<const std::byte> bytes);

// Digests a sequence of fields.
class Hasher {
 public:
  Hasher& add(std::uint64_t number);
  Hasher& add(std::string_view text);
  Hasher& add(const Digest& digest) { return add(digest.high).add(digest.low); }
  [[nodiscard]] Digest finish() const;

 private:
  std::string fields_;
};

}  // namespace autogpu
