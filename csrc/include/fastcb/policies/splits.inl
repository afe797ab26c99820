// The search for the best cut through rows in one feature's order.

// A side is worth the reward of its best action or, `BySpread`, the sum of squares that its mean
// explains. `scratch` holds two rows.
template <bool BySpread>
void improve_cut(const CutProblem& problem, const std::uint32_t* order, int feature,
                 double* scratch, Cut& best) {
  const std::size_t stride = problem.stride;
  double *left = scratch, *right = scratch + stride;
  for (std::size_t a = 0; a < stride; ++a) {
    // Padding adds no squares, and must never be the best action.
    left[a] = BySpread || a < problem.n_actions ? 0 : -HUGE_VAL;
    right[a] = left[a] + problem.totals[a];
  }
  double rounds_left = 0;
  for (std::size_t i = 0; i + 1 < problem.size; ++i) {
    const double* rewards = problem.rewards + order[i] * stride;
    Doubles left_worth = splat<Doubles>(BySpread ? 0 : -HUGE_VAL), right_worth = left_worth;
    for (std::size_t a = 0; a < stride; a += kLanes<double>) {
      const Doubles l = load(left + a) + load(rewards + a), r = load(right + a) - load(rewards + a);
      store(left + a, l);
      store(right + a, r);
      left_worth = BySpread ? left_worth + l * l : max(left_worth, l);
      right_worth = BySpread ? right_worth + r * r : max(right_worth, r);
    }
    double worth;
    if constexpr (BySpread) {
      rounds_left += problem.counts ? problem.counts[order[i]] : 1;
      worth = sum_lanes(left_worth * (1 / rounds_left) +
                        right_worth * (1 / (problem.rounds - rounds_left)));
    } else {
      worth = max_lane(left_worth) + max_lane(right_worth);
    }
    if (!(worth > best.worth)) continue;
    const double below = problem.contexts[order[i] * problem.n_features + feature];
    const double above = problem.contexts[order[i + 1] * problem.n_features + feature];
    // Between neighbouring doubles the midpoint can round up.
    const double middle = (below + above) / 2;
    if (below < above) best = {worth, feature, middle < above ? middle : below};
  }
}
