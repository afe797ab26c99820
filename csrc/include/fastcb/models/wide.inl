// Kernels of the WideModel.

// The scores of N vectors of actions, from `first` on.
template <std::size_t N>
[[gnu::always_inline]] inline void add_terms(const WideTable& table, const Term* terms,
                                             std::size_t count, std::size_t first, float* scores) {
  Floats sums[N] = {};
  for (const Term* term = terms; term != terms + count; ++term) {
    const float* evidence = table.evidence(term->slot) + first;
    const float prior = table.prior(*term);
    for (std::size_t i = 0; i < N; ++i) {
      const float* at = evidence + i * kLanes<float>;
      sums[i] += term->z * (load(at) / (prior + load(at + table.stride)));
    }
  }
  for (std::size_t i = 0; i < N; ++i) store(scores + first + i * kLanes<float>, sums[i]);
}

// `scores` and `rewards` are padded.
inline void wide_scores(const WideTable& table, const Term* terms, std::size_t count,
                        std::size_t n_actions, float first_score, Link link, float* scores,
                        float* rewards) {
  constexpr std::size_t lanes = kLanes<float>;
  std::size_t a = 0;
  for (; a + 3 * lanes < n_actions; a += 4 * lanes) add_terms<4>(table, terms, count, a, scores);
  for (; a < n_actions; a += lanes) add_terms<1>(table, terms, count, a, scores);
  // Lanes past the last action have read a neighbour's cells.
  static constexpr std::int32_t order[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  for (a = 0; a < n_actions; a += lanes) {
    const Ints is_action = load(order) < static_cast<std::int32_t>(n_actions - a);
    const Floats score = (Floats)((Ints)load(scores + a) & is_action) + first_score;
    store(scores + a, score);
    store(rewards + a, through_link(score, link));
  }
}
