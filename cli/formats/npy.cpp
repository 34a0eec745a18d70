// NumPy's format: a magic string, a version, a header that is a Python dictionary, the elements.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <istream>
#include <ostream>

#include "cli/formats/codecs.hpp"
#include "compiler/support/error.hpp"

namespace autogpu::formats {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::string_view u64_code = "u8";  // read as i64, and never written

constexpr std::array<std::pair<std::string_view, ElementType>, 14> type_codes{{
    {"b1", ElementType::boolean},
    {"u1", ElementType::u8},
    {"i1", ElementType::i8},
    {"u2", ElementType::u16},
    {"i2", ElementType::i16},
    {"u4", ElementType::u32},
    {"i4", ElementType::i32},
    {"i8", ElementType::i64},
    {"f2", ElementType::f16},
    {"f4", ElementType::f32},
    {"f8", ElementType::f64},
    {"c8", ElementType::c64},
    {"c16", ElementType::c128},
    {u64_code, ElementType::i64},
}};

struct Header {
  ElementType type = ElementType::f32;
  bool is_u64 = false;
  bool big_endian = false;
  bool fortran_order = false;
  Extents shape;
};

[[noreturn]] void fail_on_header(std::string_view key) {
  throw Error(Fault::data, fmt::format("has a damaged header: its '{}' cannot be read", key));
}

std::int64_t bytes_left(const Source& source) { return source.bytes - source.stream.tellg(); }

std::string read_text(const Source& source, std::int64_t length) {
  if (length > bytes_left(source)) throw Error(Fault::data, "is cut short within its header");
  std::string text(length, '\0');
  source.stream.read(text.data(), length);
  return text;
}

// The dictionary, without white space and with every quote a single one.
std::string read_dictionary(const Source& source) {
  if (!magic.starts_with(read_text(source, std::min<std::int64_t>(magic.size(), source.bytes)))) {
    throw Error(Fault::data, "is not an npy file", "write it with numpy.save");
  }
  const int version = static_cast<unsigned char>(read_text(source, 2)[0]);
  if (version < 1 || version > 3) {
    throw Error(Fault::data, fmt::format("is of npy version {}; 1 to 3 can be read", version));
  }
  const std::string length_bytes = read_text(source, version == 1 ? 2 : 4);
  std::uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  std::string text = read_text(source, length);
  std::erase_if(text, [](unsigned char letter) { return std::isspace(letter) != 0; });
  std::ranges::replace(text, '"', '\'');
  return text;
}

// The rest of the dictionary, from the key's value on.
std::string_view value_of(std::string_view dictionary, std::string_view key) {
  const std::string label = fmt::format("'{}':", key);
  const std::size_t position = dictionary.find(label);
  if (position == std::string_view::npos) fail_on_header(key);
  return dictionary.substr(position + label.size());
}

Header parse_type(std::string_view value) {
  const std::string hint = "save numbers, for example array.astype('float32')";
  if (!value.starts_with('\'')) throw Error(Fault::data, "holds records", hint);
  const std::string_view description = value.substr(1, value.find('\'', 1) - 1);
  const std::string_view code =
      description.substr(std::min(description.find_first_not_of("<>|="), description.size()));
  for (const auto& [known, type] : type_codes) {
    if (code != known) continue;
    return {.type = type, .is_u64 = code == u64_code, .big_endian = description.starts_with('>')};
  }
  throw Error(Fault::data, fmt::format("holds elements of type '{:.20}'", description), hint);
}

Extents parse_shape(std::string_view value) {
  if (!value.starts_with('(')) fail_on_header("shape");
  value.remove_prefix(1);
  Extents shape;
  while (!value.starts_with(')')) {
    std::int64_t extent = 0;
    const auto [end, failure] = std::from_chars(value.begin(), value.end(), extent);
    if (failure != std::errc() || extent < 0) fail_on_header("shape");
    shape.push_back(extent);
    value = {end, value.end()};
    if (value.starts_with('L')) value.remove_prefix(1);  // Python 2's long integers
    if (value.starts_with(',')) value.remove_prefix(1);
  }
  return shape;
}

Header read_header(const Source& source) {
  const std::string dictionary = read_dictionary(source);
  Header header = parse_type(value_of(dictionary, "descr"));
  header.shape = parse_shape(value_of(dictionary, "shape"));
  const std::string_view order = value_of(dictionary, "fortran_order");
  header.fortran_order = order.starts_with("True");
  if (!header.fortran_order && !order.starts_with("False")) fail_on_header("fortran_order");
  return header;
}

void check_length(const Header& header, std::int64_t available) {
  if (std::ranges::count(header.shape, 0) > 0) {
    throw Error(Fault::data, "holds no elements: its shape is " + shape_text(header.shape));
  }
  double needed = bytes_of(header.type);  // a double, which a false header cannot wrap around
  for (const std::int64_t extent : header.shape) needed *= static_cast<double>(extent);
  if (needed > static_cast<double>(available)) {
    throw Error(Fault::data,
                fmt::format("is cut short: {}{} takes {} bytes, and {} follow the header",
                            name_of(header.type), shape_text(header.shape), needed, available));
  }
}

void swap_byte_order(Tensor& array) {
  const int width = bytes_of(real_type(array.type()));
  const std::span<std::byte> bytes = array.bytes();
  for (std::size_t at = 0; at < bytes.size(); at += width) {
    std::ranges::reverse(bytes.subspan(at, width));
  }
}

// `stored` has the right shape, but its first index varies fastest.
Tensor from_fortran_order(const Tensor& stored) {
  Tensor array(stored.type(), stored.shape());
  const int width = bytes_of(array.type());
  const std::byte* from = stored.bytes().data();
  std::byte* to = array.bytes().data();
  for (std::int64_t position = 0; position < array.count(); ++position) {
    std::int64_t rest = position;
    std::int64_t index = 0;
    for (const std::int64_t extent : array.shape()) {
      index = index * extent + rest % extent;
      rest /= extent;
    }
    std::memcpy(to + index * width, from + position * width, width);
  }
  return array;
}

void check_fits_i64(const Tensor& array) {
  for (std::int64_t index = 0; index < array.count(); ++index) {
    if (array.get_integer(index) >= 0) continue;
    throw Error(Fault::data, fmt::format("holds {}, which is too large for i64",
                                         static_cast<std::uint64_t>(array.get_integer(index))));
  }
}

}  // namespace

Tensor read_npy(const Source& source) {
  const Header header = read_header(source);
  check_length(header, bytes_left(source));
  Tensor array(header.type, header.shape);
  source.stream.read(reinterpret_cast<char*>(array.bytes().data()), std::ssize(array.bytes()));
  if (!source.stream) throw Error(Fault::data, "cannot be read to its end");
  if (header.big_endian) swap_byte_order(array);
  if (header.is_u64) check_fits_i64(array);
  return header.fortran_order ? from_fortran_order(array) : array;
}

void write_npy(const Tensor& array, const Sink& sink) {
  const auto* entry =
      std::ranges::find(type_codes, array.type(), &decltype(type_codes)::value_type::second);
  std::string dictionary =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  bytes_of(array.type()) == 1 ? '|' : '<', entry->first,
                  fmt::join(array.shape(), ", "), array.shape().size() == 1 ? "," : "");
  // Spaces and a newline follow, so that the elements start at a multiple of 64 bytes.
  constexpr std::size_t preamble_bytes = magic.size() + 4;
  dictionary.append(63 - (preamble_bytes + dictionary.size()) % 64, ' ').push_back('\n');
  const auto length = static_cast<std::uint16_t>(dictionary.size());
  sink.stream << magic << '\1' << '\0';
  sink.stream.write(reinterpret_cast<const char*>(&length), sizeof length) << dictionary;
  sink.stream.write(reinterpret_cast<const char*>(array.bytes().data()), std::ssize(array.bytes()));
}

}  // namespace autogpu::formats
