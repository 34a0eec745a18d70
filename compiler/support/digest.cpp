#include "compiler/support/digest.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <bit>

namespace autogpu {

Digest digest_of(std::span<const std::byte> bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

Hasher& Hasher::add(std::uint64_t number) {
  constexpr std::size_t usual_bytes = 240;  // so that one allocation serves
  const auto bytes = std::bit_cast<std::array<char, sizeof number>>(number);
  fields_.reserve(usual_bytes);
  fields_.append(bytes.data(), bytes.size());
  return *this;
}

Hasher& Hasher::add(std::string_view text) {
  add(text.size());
  fields_ += text;
  return *this;
}

Digest Hasher::finish() const { return digest_of(std::as_bytes(std::span(fields_))); }

}  // namespace autogpu
