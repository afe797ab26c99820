// Kernels of Frames. Rows are padded.

// NaN reads as the lower clip. The difference is taken in float64, so an offset loses nothing.
[[gnu::always_inline]] inline Doubles in_frame(Doubles raw, const FrameView& frames,
                                               std::size_t j) {
  const Doubles clipped = clamp(raw, load(frames.lows + j), load(frames.highs + j));
  return (clipped - load(frames.means + j)) * load(frames.scales + j);
}

inline bool standardize(const double* x, const FrameView& frames, float* z) {
  Vector<std::int64_t> missing{};
  for (std::size_t j = 0; j < frames.size; j += kLanes<float>) {
    Doubles halves[2];
    for (std::size_t half = 0; half < 2; ++half) {
      const std::size_t at = j + half * kLanes<double>;
      const Doubles raw = load(x + at);
      missing |= raw != raw;
      halves[half] = raw == raw ? in_frame(raw, frames, at) : Doubles{};
    }
    store(z + j, narrow(halves[0], halves[1]));
  }
  return or_lanes(missing);
}

// Returns whether a column's wait has run out. Such a column keeps its previous value.
inline bool count_changes(const double* x, std::size_t size, double stride, double* previous,
                          double* waits) {
  Vector<std::int64_t> due{};
  for (std::size_t j = 0; j < size; j += kLanes<double>) {
    const Doubles raw = load(x + j), before = load(previous + j);
    const auto changed = (raw != before) & (raw == raw);
    const Doubles wait =
        load(waits + j) - (Doubles)(changed & (decltype(due))splat<Doubles>(stride));
    due |= wait < 0;
    store(waits + j, wait);
    store(previous + j, (changed & (wait >= 0)) ? raw : before);
  }
  return or_lanes(due);
}

inline void add_moments(const float* z, std::size_t size, float* sums, float* squares) {
  for (std::size_t j = 0; j < size; j += kLanes<float>) {
    store(sums + j, load(sums + j) + load(z + j));
    store(squares + j, load(squares + j) + load(z + j) * load(z + j));
  }
}

// The least and the greatest of `count` values, once `trimmed` are gone from each end. A sort would
// take ten times as long, in mispredicted branches.
template <std::size_t MostTrimmed>
std::pair<double, double> trimmed_range(const double* values, std::size_t stride, std::size_t count,
                                        std::size_t trimmed) {
  using Pair = Vector<double, 2>;
  Pair least[MostTrimmed + 1];  // of the values, and of their negatives
  for (Pair& each : least) each = splat<Pair>(HUGE_VAL);
  for (std::size_t i = 0; i < count; ++i) {
    Pair value = {values[i * stride], -values[i * stride]};
    for (Pair& each : least) {
      const Pair before = each;
      each = min(before, value), value = max(before, value);
    }
  }
  const double first = least[trimmed][0], last = -least[trimmed][1];
  return {first, last};
}
