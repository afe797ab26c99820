// Kernels of Frames. Rows are padded.

// NaN reads as the lower clip. The difference is taken in float64, so an offset loses nothing.
[[gnu::always_inline]] inline Doubles in_frame(Doubles raw, const FrameView& frames,
                                               std::size_t j) {
  const Doubles clipped = clamp(raw, load(frames.lows + j), load(frames.highs + j));
  return (clipped - load(frames.means + j)) * load(frames.scales + j);
}

// For one vector of z. Sets it to 0 for NaN, and returns whether there were any.
[[gnu::always_inline]] inline bool standardize_far(const double* x, const FrameView& frames,
                                                   std::size_t j, float* z) {
  Doubles halves[2];
  Longs found{};
  for (std::size_t half = 0, at = j; half < 2; ++half, at += kLanes<double>) {
    const Doubles raw = load(x + at);
    const Longs gaps = raw != raw;
    halves[half] = gaps ? Doubles{} : in_frame(raw, frames, at);
    found |= gaps;
  }
  store(z + j, narrow(halves[0], halves[1]));
  return any_lane(found);
}

// Most values lie well within their clips, which then need not be fetched.
inline bool standardize(const double* x, FrameView frames, float* z) {
  bool gaps = false;
  for (std::size_t j = 0; j < frames.size; j += kLanes<float>) {
    Doubles halves[2];
    for (std::size_t half = 0, at = j; half < 2; ++half, at += kLanes<double>)
      halves[half] = (load(x + at) - load(frames.means + at)) * load(frames.scales + at);
    const Floats near = narrow(halves[0], halves[1]);
    if (__builtin_expect(all_at_most(magnitude(near), load(frames.reaches + j)), 1)) {
      store(z + j, near);
    } else {
      gaps |= standardize_far(x, frames, j, z);
    }
  }
  return gaps;
}

inline void find_reaches(FrameView frames, float* reaches) {
  for (std::size_t j = 0; j < frames.size; j += kLanes<double>) {
    const Doubles mean = load(frames.means + j);
    const Doubles room = min(mean - load(frames.lows + j), load(frames.highs + j) - mean);
    const Doubles scale = load(frames.scales + j), none = splat<Doubles>(-1);
    store(reaches + j, clamp(room * scale, none, splat<Doubles>(1e30)));
  }
}

// Adds z to the sums, and calls `far(j)` where it may have been clipped.
template <class Far>
void add_moments(const float* z, FrameView frames, float* sums, float* squares, Far far) {
  for (std::size_t j = 0; j < frames.size; j += kLanes<float>) {
    const Floats value = load(z + j), reach = load(frames.reaches + j);
    store(sums + j, load(sums + j) + value);
    store(squares + j, load(squares + j) + value * value);
    for_each_lane((magnitude(value) >= reach) & (reach != 0), [&](std::size_t i) { far(j + i); });
  }
}

// Moves the averages by this share toward the `rows` in the sums. Calls `clipped(j)` for a column
// whose values were mostly at a clip.
template <class Clipped>
void add_fresh_rows(FrameTable& table, const Table<float>& sums, double rows, double share,
                    Clipped clipped) {
  using T = FrameTable;
  for (std::size_t j = 0; j < table.width(); j += kLanes<double>) {
    const auto at = [&](std::size_t row) { return table[row] + j; };
    const Longs varies = load(at(T::kScale)) > 0;
    const Doubles unit = 1 / (varies ? load(at(T::kScale)) : splat<Doubles>(1));
    const Doubles mean = load_as<Doubles>(sums[0] + j) * (1 / rows) * unit;
    const Doubles square = load_as<Doubles>(sums[1] + j) * (1 / rows) * (unit * unit);
    const Doubles low = load(at(T::kLow)) - load(at(T::kMean)),
                  high = load(at(T::kHigh)) - load(at(T::kMean));
    const Doubles average = load(at(T::kAverage)), variance = load(at(T::kVariance));
    const Doubles gap = load(at(T::kMean)) + mean - average;
    const Doubles within = max(square - mean * mean, Doubles{});
    store(at(T::kAverage), varies ? average + share * gap : average);
    store(at(T::kVariance),
          varies ? (1 - share) * (variance + share * gap * gap) + share * within : variance);
    for_each_lane(varies & (2 * square > min(low * low, high * high)),
                  [&](std::size_t i) { clipped(j + i); });
  }
}

// Calls `move(j)` for each frame that is well off. Fourth powers tell that without a root.
template <class Move>
void for_each_stale(FrameTable& table, Move move) {
  using T = FrameTable;
  constexpr double kTolerance = 0.25;  // in deviations, and as a share of the scale
  constexpr auto fourth = [](double value) { return value * value * value * value; };
  for (std::size_t j = 0; j < table.width(); j += kLanes<double>) {
    const auto at = [&](std::size_t row) { return table[row] + j; };
    const Doubles width = load(at(T::kWidth)), square = width * width, scale = load(at(T::kScale));
    const Doubles held = min(load(at(T::kVariance)), 4 * square);
    store(at(T::kVariance), held);
    const Doubles variance = max(held, T::kLeastRarity * square);
    const Doubles ratio = (scale * scale * variance) * (scale * scale * max(variance, square));
    const Doubles gap = (load(at(T::kMean)) - load(at(T::kAverage))) * scale;
    const Longs near = (ratio > fourth(1 - kTolerance)) & (ratio < fourth(1 + kTolerance)) &
                       ((gap * gap) * (gap * gap) < fourth(kTolerance) * ratio);
    for_each_lane(~near & (width > 0), [&](std::size_t i) { move(j + i); });
  }
}
