// The kernel of SquareCB and FastCB. Arrays are padded.

// Writes each action's probability to `rivals`, but 0 for the leaders, which share what is left.
// Scores name the leaders, since they still differ where the rewards have rounded to 1.
[[gnu::always_inline]] inline GapWeights weigh_all_gaps(Predictions predicted,
                                                        const float* ceilings, std::size_t size,
                                                        const GapRule& rule, float* rivals) {
  const Floats top = top_offered(predicted.scores, ceilings, size);
  const Leaders leaders = leaders_at(top, predicted.scores, ceilings, size);
  const Floats best = splat<Floats>(predicted.rewards[leaders.first]);
  const Floats free_scale =
      max(min(rule.loss_cap - best, rule.reward_cap + best), splat<Floats>(rule.least_scale));
  Doubles total = splat<Doubles>(-0.0);  // which, unlike 0, the compiler need not add
  for (std::size_t a = 0; a < size; a += kLanes<float>) {
    const Floats gap = best - min(load(predicted.rewards + a), best);
    // An action that is further behind than the rewards are wide may have been judged in other
    // times.
    const Floats scale = min(free_scale, max(gap, splat<Floats>(rule.most_scale)));
    const Floats weight = scale / (rule.on_offer * scale + rule.gamma * gap);
    const Floats ceiling = load(ceilings + a);
    const Ints rival = (load(predicted.scores + a) < top) & (ceiling > 0);
    store(rivals + a, (Floats)((Ints)weight & rival));
    total += load_as<Doubles>(rivals + a);
    if (size > kLanes<double>) total += load_as<Doubles>(rivals + a + kLanes<double>);
  }
  const double left = 1 - across<kSum>(total, size)[0];
  return {leaders, leaders.count == 1 ? left : left / leaders.count};
}

// Told that the size is small, the compiler spares the usual case its loops.
inline GapWeights weigh_gaps(Predictions predicted, const float* ceilings, std::size_t size,
                             const GapRule& rule, float* rivals) {
  if (size <= kLanes<float>) return weigh_all_gaps(predicted, ceilings, size, rule, rivals);
  return weigh_all_gaps(predicted, ceilings, size, rule, rivals);
}
