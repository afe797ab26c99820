// Kernels of OnlineCover. `width` is the padded number of actions, and a row of `size` floats
// holds one such stretch for each voter. A handful of actions are padded only to one short vector,
// of N lanes.

// `weights` has a row of intercepts, then a row for each feature; `features` is a multiple of 4.
inline void corrections(const float* weights, std::size_t size, const float* z,
                        std::size_t features, float* out) {
  // Short rows would wait on their sums in memory, so they keep them in registers.
  if (size <= 2 * kPadding) {
    for (std::size_t i = 0; i < size; i += kLanes<float>) {
      Floats sums[4] = {load(weights + i)};
      for (std::size_t j = 0; j < features; j += 4) {
        const float* row = weights + (j + 1) * size + i;
        for (std::size_t k = 0; k < 4; ++k) sums[k] += load(row + k * size) * z[j + k];
      }
      store(out + i, (sums[0] + sums[1]) + (sums[2] + sums[3]));
    }
    return;
  }
  const float* sums = weights;
  for (std::size_t j = 0; j < features; j += 4, sums = out) {
    const float* row = weights + (j + 1) * size;
    const float z0 = z[j], z1 = z[j + 1], z2 = z[j + 2], z3 = z[j + 3];
    for (std::size_t i = 0; i < size; i += kLanes<float>) {
      const Floats first = load(row + i) * z0 + load(row + size + i) * z1;
      const Floats second = load(row + 2 * size + i) * z2 + load(row + 3 * size + i) * z3;
      store(out + i, load(sums + i) + (first + second));
    }
  }
}

// Each voter spreads a vote of 1 over its best actions on offer; `total` is their sum. The last
// voter adds `bonuses` to its values.
template <std::size_t N = kLanes<float>>
inline void cast_votes(const float* rewards, const float* corrections, const float* bonuses,
                       const float* offered, std::size_t width, int voters, float* votes,
                       double* total) {
  using V = Vector<float, N>;
  if (N < kLanes<float>) width = N;
  const V lowest = splat<V>(-std::numeric_limits<float>::max());
  for (int voter = 0; voter < voters; ++voter, corrections += width, votes += width) {
    V best = lowest, ties{};
    for (std::size_t a = 0; a < width; a += N) {
      const V bonus = voter == voters - 1 ? load_as<V>(bonuses + a) : V{};
      const V value = max(load_as<V>(rewards + a) + (load_as<V>(corrections + a) + bonus), lowest);
      store(votes + a, value);
      best = max(best, load_as<V>(offered + a) > 0 ? value : lowest);
    }
    best = splat<V>(max_lane(best));
    for (std::size_t a = 0; a < width; a += N) {
      const V vote = load_as<V>(votes + a) == best ? load_as<V>(offered + a) : V{};
      store(votes + a, vote);
      ties += vote;
    }
    const int count = sum_lanes(ties);
    using Shares = Vector<double, std::min(N, kLanes<double>)>;
    for (std::size_t a = 0; a < width; a += kWidth<Shares>) {
      Shares vote = load_as<Shares>(votes + a);
      if (count > 1) store(votes + a, vote /= double(count));
      store(total + a, voter ? load_as<Shares>(total + a) + vote : vote);
    }
  }
}

// What each correction lacks of its target, times the rate. `covered` is scratch.
template <std::size_t N = kLanes<float>>
inline void cover_steps(CoverLesson lesson, const float* corrections, const float* votes,
                        const float* offered, std::size_t width, int voters, float* covered,
                        float* steps) {
  using V = Vector<float, N>;
  if (N < kLanes<float>) width = N;
  const V floor = splat<V>(lesson.floor);
  Vector<int, N> lanes;
  for (std::size_t i = 0; i < N; ++i) lanes[i] = i;
  float bonus = 0;
  for (int voter = 0; voter < voters; ++voter) {
    V mass{};
    for (std::size_t a = 0; a < width; a += N) {
      const std::size_t i = voter * width + a;
      const V before = voter ? load_as<V>(covered + a) : V{};
      const V after = before + load_as<V>(votes + i), on_offer = load_as<V>(offered + a);
      const V surprise = lanes == lesson.action - int(a) ? splat<V>(lesson.surprise) : V{};
      const V lack = surprise + (bonus / max(before, floor) - load_as<V>(corrections + i));
      store(steps + i, lack * lesson.rate * on_offer);
      store(covered + a, after);
      mass += max(after, floor) * on_offer;
    }
    bonus = lesson.psi_mu * sum_lanes(mass);
  }
}

// Moves the corrections at `z` by `steps`, changing the weights as little as possible.
inline void move_corrections(float* weights, std::size_t size, const float* z, std::size_t features,
                             const float* steps) {
  Floats squares{};
  for (std::size_t j = 0; j < features; j += kLanes<float>) squares += load(z + j) * load(z + j);
  const float scale = 1 / (1 + sum_lanes(squares));
  for (std::size_t i = 0; i < size; i += kLanes<float>) {
    store(weights + i, load(weights + i) + load(steps + i) * scale);
  }
  for (std::size_t j = 0; j < features; j += 4) {
    float* row = weights + (j + 1) * size;
    const float z0 = z[j], z1 = z[j + 1], z2 = z[j + 2], z3 = z[j + 3];
    for (std::size_t i = 0; i < size; i += kLanes<float>) {
      const Floats step = load(steps + i) * scale;
      store(row + i, load(row + i) + step * z0);
      store(row + size + i, load(row + size + i) + step * z1);
      store(row + 2 * size + i, load(row + 2 * size + i) + step * z2);
      store(row + 3 * size + i, load(row + 3 * size + i) + step * z3);
    }
  }
}
