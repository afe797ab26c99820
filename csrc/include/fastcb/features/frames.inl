// Kernels of Frames. Rows are padded.

// NaN reads as the lower clip. The difference is taken in float64, so an offset loses nothing.
[[gnu::always_inline]] inline Doubles in_frame(Doubles raw, const FrameView& frames,
                                               std::size_t j) {
  const Doubles clipped = clamp(raw, load(frames.lows + j), load(frames.highs + j));
  return (clipped - load(frames.means + j)) * load(frames.scales + j);
}

// Sets z to 0 for NaN and for codes, and returns whether there were any.
[[gnu::noinline]] inline bool blank_gaps(const double* x, const double* codes, std::size_t size,
                                         float* z) {
  bool found = false;
  for (std::size_t j = 0; j < size; j += kLanes<double>) {
    const Doubles raw = load(x + j);
    const auto gaps = (raw != raw) | ((raw == load(codes + j)) & (raw != 0));
    if (!any_lane(gaps)) continue;
    found = true;
    for (std::size_t i = 0; i < kLanes<double>; ++i) z[j + i] = gaps[i] ? 0 : z[j + i];
  }
  return found;
}

inline bool standardize(const double* x, FrameView frames, float* z) {
  using Bits = Vector<std::int64_t>;
  Bits clipped{};  // as every gap is
  for (std::size_t j = 0; j < frames.size; j += kLanes<float>) {
    Doubles halves[2];
    for (std::size_t half = 0; half < 2; ++half) {
      const std::size_t at = j + half * kLanes<double>;
      const Doubles raw = load(x + at);
      const Doubles kept = clamp(raw, load(frames.lows + at), load(frames.highs + at));
      clipped |= (Bits)raw ^ (Bits)kept;
      halves[half] = in_frame(raw, frames, at);
    }
    store(z + j, narrow(halves[0], halves[1]));
  }
  return __builtin_expect(any_lane(clipped != 0), 0) && blank_gaps(x, frames.codes, frames.size, z);
}

inline bool any_clipped(const double* x, FrameView frames) {
  Vector<std::int64_t> clipped{};
  for (std::size_t j = 0; j < frames.size; j += kLanes<double>) {
    clipped |= (load(x + j) < load(frames.lows + j)) | (load(x + j) > load(frames.highs + j));
  }
  return any_lane(clipped);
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
  return any_lane(due);
}

inline void add_moments(const float* z, std::size_t size, float* sums, float* squares) {
  for (std::size_t j = 0; j < size; j += kLanes<float>) {
    store(sums + j, load(sums + j) + load(z + j));
    store(squares + j, load(squares + j) + load(z + j) * load(z + j));
  }
}

// A sort would take ten times as long, in mispredicted branches.
template <std::size_t MostTrimmed>
Range trimmed_range(const double* values, std::size_t stride, std::size_t count) {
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
  return {least[count / 8][0], -least[count / 8][1], least[0][0], -least[0][1]};
}
