// The kernel of RareWeights.

// For N vectors of cells, from `first` on.
template <std::size_t N>
[[gnu::always_inline]] inline void add_rare_cells(const RareCells& cells, const Term* terms,
                                                  std::size_t count, std::size_t first,
                                                  float* scores, float* variances) {
  Floats means[N] = {}, spreads[N] = {};
  for (const Term* term = terms; term != terms + count; ++term) {
    const float* at = cells.table[RareCells::row(term->slot)] + first;
    const float prior = cells.prior(*term);
    for (std::size_t i = 0; i < N; ++i, at += kLanes<float>) {
      // Lanes past the last cell read a neighbour's evidence, which may be negative.
      const Floats along = term->z / (prior + max(load(at + cells.table.width()), Floats{}));
      means[i] += along * load(at);
      spreads[i] += along * term->z;
    }
  }
  for (std::size_t i = 0, at = first; i < N; ++i, at += kLanes<float>) {
    const std::size_t left = cells.table.width() - at;
    const Ints real = lanes_below<Ints>(left);
    store(scores + at, real ? load_in_fours(scores + at, left) + means[i] : Floats{});
    store(
        variances + at,
        real ? load_in_fours(variances + at, left) + RareCells::kExplored * spreads[i] : Floats{});
  }
}

inline void add_rare(const RareCells& cells, const Term* terms, std::size_t count, float* scores,
                     float* variances) {
  constexpr std::size_t lanes = kLanes<float>;
  const std::size_t width = cells.table.width();
  std::size_t a = 0;
  for (; a + 3 * lanes < width; a += 4 * lanes) {
    add_rare_cells<4>(cells, terms, count, a, scores, variances);
  }
  for (; a + lanes < width; a += 2 * lanes) {
    add_rare_cells<2>(cells, terms, count, a, scores, variances);
  }
  if (a < width) add_rare_cells<1>(cells, terms, count, a, scores, variances);
}
