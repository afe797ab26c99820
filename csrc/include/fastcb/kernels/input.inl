// Kernels on the caller's arrays, which are neither padded nor aligned.

// False for NaN too.
template <class T>
bool all_within(const T* values, std::size_t size, double low, double high) {
  constexpr std::size_t lanes = kLanes<double>;
  Vector<std::int64_t> outside{};
  std::size_t i = 0;
  for (; i + lanes <= size; i += lanes) {
    const Doubles v = load_as<Doubles>(values + i);
    outside |= clamp(v, splat<Doubles>(low), splat<Doubles>(high)) != v;
  }
  bool within = !or_lanes(outside);
  for (; i < size; ++i) within &= values[i] >= low && values[i] <= high;
  return within;
}

// Copies a context over the previous one, and returns its ReadFlags.
template <class T>
int read_features(const T* values, std::size_t size, double* row) {
  using Bits = Vector<std::int64_t>;
  constexpr std::size_t lanes = kLanes<double>;
  Bits flags{};
  std::size_t i = 0;
  for (; i + lanes <= size; i += lanes) {
    const Doubles v = load_as<Doubles>(values + i);
    const Doubles magnitude = (Doubles)((Bits)v & INT64_MAX);
    flags = magnitude <= kMaxFeatureMagnitude ? flags : flags | int{kOutOfRange};
    flags = v == load(row + i) ? flags : flags | int{kChanged};
    store(row + i, v);
  }
  int found = static_cast<int>(or_lanes(flags));
  for (; i < size; ++i) {
    const double v = values[i];
    found |= (std::fabs(v) <= kMaxFeatureMagnitude ? 0 : int{kOutOfRange}) |
             (v == row[i] ? 0 : int{kChanged});
    row[i] = v;
  }
  return found;
}
