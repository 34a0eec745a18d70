// Arithmetic on sizes. What overflows, or divides by zero, is INT64_MAX from then on.
struct Count {
  int64_t value;

  Count(int64_t number = 0) : value(number) {}
  explicit operator bool() const { return value != 0; }
  bool overflowed() const { return value == INT64_MAX; }

  static Count result(Count a, Count b, __int128 exact) {
    const bool lost = a.overflowed() || b.overflowed() || exact > INT64_MAX || exact < -INT64_MAX;
    return lost ? INT64_MAX : static_cast<int64_t>(exact);
  }
  friend Count operator+(Count a, Count b) { return result(a, b, __int128{a.value} + b.value); }
  friend Count operator-(Count a, Count b) { return result(a, b, __int128{a.value} - b.value); }
  friend Count operator*(Count a, Count b) { return result(a, b, __int128{a.value} * b.value); }
  friend Count operator/(Count a, Count b) {
    return result(a, b, b ? a.value / b.value : INT64_MAX);
  }
  friend Count operator%(Count a, Count b) { return a - a / b * b; }
  friend Count operator-(Count a) { return 0 - a; }
  friend bool operator==(Count a, Count b) { return a.value == b.value; }
  friend bool operator!=(Count a, Count b) { return a.value != b.value; }
  friend bool operator<(Count a, Count b) { return a.value < b.value; }
  friend bool operator<=(Count a, Count b) { return a.value <= b.value; }
  friend bool operator>(Count a, Count b) { return a.value > b.value; }
  friend bool operator>=(Count a, Count b) { return a.value >= b.value; }
};

inline Count lesser(Count a, Count b) { return a < b ? a : b; }
inline Count greater(Count a, Count b) { return a < b ? b : a; }
inline Count floor_div(Count a, Count b) { return a / b - (a % b && (a < 0) != (b < 0)); }
inline Count floor_mod(Count a, Count b) { return a - floor_div(a, b) * b; }

using Shape = std::initializer_list<Count>;

inline Count bytes(int element_bytes, Shape shape) {
  Count total = element_bytes;
  for (const Count extent : shape) total = total * extent;
  return total;
}
