// Kernels of OnlineCover. `width` is the padded number of actions, and a row of `size` floats
// holds one such stretch for each voter. A handful of actions are padded only to one short vector,
// of N lanes.

// Each voter spreads a vote of 1 over its best actions on offer; `total` is their sum. The last
// voter has `hopes` in place of the rewards.
template <std::size_t N = kLanes<float>>
inline void cast_votes(const float* rewards, const float* corrections, const float* hopes,
                       float unit, const float* offered, std::size_t width, int voters,
                       float* votes, double* total) {
  using V = Vector<float, N>;
  if (N < kLanes<float>) width = N;
  const V lowest = splat<V>(-std::numeric_limits<float>::max());
  for (int voter = 0; voter < voters; ++voter, corrections += width, votes += width) {
    V best = lowest, ties{};
    for (std::size_t a = 0; a < width; a += N) {
      const V reward = load_as<V>((voter == voters - 1 ? hopes : rewards) + a);
      const V value = max(reward + unit * load_as<V>(corrections + a), lowest);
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
