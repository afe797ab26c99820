// Kernels of PriorFit, which go over the features of one group. Rows are padded.

struct GroupLanes {
  const Tallies& tallies;
  std::size_t j;
  Longs inside;

  [[gnu::always_inline]] Doubles of(const float* row) const { return load_as<Doubles>(row + j); }
  [[gnu::always_inline]] Doubles operator[](Tallies::Row row) const {
    return of(tallies.sums[row]);
  }
  [[gnu::always_inline]] Doubles only(Doubles values) const { return inside ? values : Doubles{}; }
  [[gnu::always_inline]] void set(float* row, Doubles values) const {
    store(row + j, inside ? values : of(row));
  }
};

[[gnu::always_inline]] inline GroupLanes lanes_at(const Tallies& tallies, Members members,
                                                  std::size_t j) {
  return {tallies, j, load_as<Longs>(members.groups + j) == std::int64_t(members.group)};
}

// Fits the means that the heads share, whose own prior has this precision. Takes what they have
// used up off what is known.
inline Evidence fit_means(Tallies& tallies, Members members, const Prior& held, double precision,
                          float* means) {
  Doubles known{}, squares{};
  for (std::size_t j = 0; j < tallies.size(); j += kLanes<double>) {
    const GroupLanes at = lanes_at(tallies, members, j);
    const Doubles pull = precision / at.of(held.precisions[0]), own = at[Tallies::kKnown];
    const Doubles stiffness = at[Tallies::kStiffness], share = 1 / (own + pull);
    const Doubles mean =
        (at[Tallies::kDeviation] + stiffness * at.of(held.means[0])) / (stiffness + pull);
    at.set(means, magnitude(mean) < 1e-15 ? Doubles{} : mean);
    at.set(tallies.sums[Tallies::kKnown], own - at[Tallies::kKnownSquares] * share);
    // What all the heads have learned since the last fit is no difference between them.
    const Doubles shift = mean - at.of(held.means[0]);
    at.set(tallies.sums[Tallies::kSquares],
           max(at[Tallies::kSquares] +
                   shift * (shift * at[Tallies::kKnownSquares] - 2 * at[Tallies::kKnownDeviation]),
               Doubles{}));
    known += at.only(own * share), squares += at.only(mean * mean);
  }
  return {sum_lanes(known), sum_lanes(squares)};
}

inline Evidence pool(const Tallies& tallies, Members members) {
  Doubles known{}, squares{};
  for (std::size_t j = 0; j < tallies.size(); j += kLanes<double>) {
    const GroupLanes at = lanes_at(tallies, members, j);
    known += at.only(at[Tallies::kKnown]), squares += at.only(at[Tallies::kSquares]);
  }
  return {sum_lanes(known), sum_lanes(squares)};
}

inline void refine_precisions(const Tallies& tallies, Members members, const float* changes,
                              const Refinement& rule, NextPrior& next) {
  using R = Refinement;
  for (std::size_t j = 0; j < tallies.size(); j += kLanes<double>) {
    const GroupLanes at = lanes_at(tallies, members, j);
    const Doubles refined = (at[Tallies::kSquares] * rule.unit + R::kGroupTrust * rule.pooled) /
                            (at[Tallies::kKnown] + R::kGroupTrust);
    // What the others have shown says little of a feature that has hardly been seen.
    const Doubles seen =
        min(at[Tallies::kEvidence] * rule.seen_per_round, at.of(changes) * (1 / R::kNovelChanges));
    const Doubles variance =
        min(refined + R::kNovelShare / (1 + seen * seen), splat<Doubles>(10 * R::kWidest));
    at.set(next.precisions[0],
           clamp(rule.precision / variance, splat<Doubles>(RewardScales::kLeastPrecision),
                 splat<Doubles>(RewardScales::kMostPrecision)));
    at.set(next.loosest[0], splat<Doubles>(rule.loosest));
  }
}
