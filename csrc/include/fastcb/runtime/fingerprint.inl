// The finaliser of SplitMix64 (Steele, Lea and Flood 2014): each bit in changes half the bits out.
inline std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

// A sum over the values that are not zero, so neither zeros nor the order of columns matter.
template <class T>
std::uint64_t hash_values(const T* values, const std::int32_t* columns, std::size_t size) {
  const auto term = [](double value, std::uint64_t column) {
    std::uint64_t bits;
    std::memcpy(&bits, &value, sizeof bits);
    bits = value == value ? bits : 1;  // NaN has many patterns
    return scramble(bits + column * 0x9e3779b97f4a7c15) & -std::uint64_t{value != 0};
  };
  std::uint64_t sum = 0;
  if (columns) {
    for (std::size_t i = 0; i < size; ++i) sum += term(values[i], columns[i]);
  } else {
    for (std::size_t i = 0; i < size; ++i) sum += term(values[i], i);
  }
  return sum;
}
