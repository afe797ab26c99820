// Kernels on the caller's arrays, which are neither padded nor aligned.

// False for NaN too.
template <class T>
bool all_within(const T* values, std::size_t size, double low, double high) {
  constexpr std::size_t lanes = kLanes<double>;
  Longs outside{};
  std::size_t i = 0;
  for (; i + lanes <= size; i += lanes) {
    const Doubles v = load_as<Doubles>(values + i);
    outside |= clamp(v, splat<Doubles>(low), splat<Doubles>(high)) != v;
  }
  bool within = !any_lane(outside);
  for (; i < size; ++i) within &= values[i] >= low && values[i] <= high;
  return within;
}

// False for NaN, which stands for a missing feature.
[[gnu::always_inline]] inline Longs too_large_for_a_feature(Doubles values) {
  return magnitude(values) > kMaxFeatureMagnitude;
}

template <class T>
bool all_features(const T* values, std::size_t size) {
  constexpr T nearest = kMaxFeatureMagnitude;
  constexpr T limit = nearest > kMaxFeatureMagnitude ? nearest * (1 - T{0x1p-24}) : nearest;
  decltype(Vector<T>{} > limit) too_large{};
  std::size_t i = 0;
  for (; i + kLanes<T> <= size; i += kLanes<T>) {
    too_large |= magnitude(load(values + i)) > limit;
  }
  bool fit = !any_lane(too_large);
  for (; i < size; ++i) fit &= !(std::fabs(values[i]) > limit);
  return fit;
}

struct RowCopy {
  Longs changed{}, refused{};

  [[gnu::always_inline]] void put(double* to, Doubles values) {
    refused |= too_large_for_a_feature(values);
    changed |= (Longs)values ^ (Longs)load(to);
    store(to, values);
  }

  [[gnu::always_inline]] int flags() const {
    return any_lane(refused) * kOutOfRange | any_lane(changed != 0) * kChanged;
  }
};

// Copies a context over the previous one, which is padded, and returns its ReadFlags.
template <class T>
int read_features(const T* values, std::size_t size, double* row) {
  constexpr std::size_t lanes = kLanes<double>;
  const std::size_t whole = size / lanes * lanes;
  RowCopy copy;
#pragma GCC unroll 2
  for (std::size_t i = 0; i < whole; i += lanes) copy.put(row + i, load_as<Doubles>(values + i));
  // The rest goes as a vector too, since a load of several recent stores would stall.
  if (whole < size) copy.put(row + whole, load_first<Doubles>(values + whole, size - whole));
  return copy.flags();
}

// The same for a sparse row's values, which have no padding. A zero is out of range.
template <class T>
int read_nonzeros(const T* values, std::size_t size, double* row) {
  constexpr std::size_t lanes = kLanes<double>;
  RowCopy copy;
  for (std::size_t i = 0; size >= lanes && i < size; i += lanes) {
    const std::size_t at = std::min(i, size - lanes);
    const Doubles some = load_as<Doubles>(values + at);
    copy.put(row + at, some);
    copy.refused |= some == 0;
  }
  int flags = copy.flags();
  for (std::size_t i = 0; size < lanes && i < size; ++i) {
    const double value = values[i];
    flags |= (value == 0 || std::fabs(value) > kMaxFeatureMagnitude) * kOutOfRange;
    flags |= (std::memcmp(&value, row + i, sizeof value) != 0) * kChanged;
    row[i] = value;
  }
  return flags;
}

// In these two, `row` and its size are padded.
inline std::size_t count_nonzeros(const double* row, std::size_t size) {
  Longs count{};
  for (std::size_t j = 0; j < size; j += kLanes<double>) count -= load(row + j) != 0;
  return sum_lanes(count);
}

inline void gather_nonzeros(const double* row, std::size_t size, std::int32_t* columns,
                            double* values) {
  for (std::size_t first = 0; first < size; first += kPadding) {
    Longs any{};
    for (std::size_t j = 0; j < kPadding; j += kLanes<double>) any |= load(row + first + j) != 0;
    if (!any_lane(any)) continue;
    for (std::size_t j = first; j < first + kPadding; ++j) {
      if (row[j] == 0) continue;
      *columns++ = j;
      *values++ = row[j];
    }
  }
}
