// Kernels of DiagonalSolver. Rows are padded.

template <std::size_t N>
using Count = std::integral_constant<std::size_t, N>;

[[gnu::always_inline]] inline void add_terms(const float* weights, const float* centers,
                                             const float* variances, Floats z, Floats& score,
                                             Floats& variance) {
  const Floats offset = z - load(centers);
  score += load(weights) * z;
  variance += offset * offset * load(variances);
}

// For N heads, up to four, whose rows lie `stride` apart.
template <std::size_t N, bool WithVariances>
[[gnu::always_inline]] inline void score_some(const float* weights, const float* centers,
                                              const float* variances, std::size_t size,
                                              std::size_t stride, const Head* heads, const float* z,
                                              float offset, float* scores, float* score_variances) {
  constexpr std::size_t lanes = kLanes<float>;
  Floats means[4] = {}, spreads[4] = {};
  for (const float* const end = z + size; z < end; z += lanes) {
    weights = opaque(weights), centers = opaque(centers), variances = opaque(variances);
    for (std::size_t i = 0, at = 0; i < N; ++i, at += stride) {
      add_terms(weights + at, centers + at, variances + at, load(z), means[i], spreads[i]);
    }
    weights += lanes, centers += lanes, variances += lanes;
  }
  const auto each = [&](double Head::* member) __attribute__((always_inline)) {
    const auto of = [&](std::size_t i) { return float(heads[std::min(i, N - 1)].*member); };
    return Four{of(0), of(1), of(2), of(3)};
  };
  store(scores, sum_each(means) + (each(&Head::level) + offset));
  store(score_variances, WithVariances ? sum_each(spreads) + 1 / each(&Head::mass) : Four{});
}

template <bool WithVariances>
void score_heads(HeadTables all, bool backward, const float* z, float offset, Workspace& work) {
  const float *const w = all.weights[0], *const c = all.centers[0], *const v = all.variances[0];
  float *const scores = work.scores.data(), *const score_variances = work.variances.data();
  const std::size_t size = all.weights.width(), stride = all.weights.stride();
  const std::size_t count = all.weights.rows(), whole = count / 4 * 4;
  const auto score = [&](auto some, std::size_t first) __attribute__((always_inline)) {
    const std::size_t at = first * stride;
    score_some<some(), WithVariances>(w + at, c + at, v + at, size, stride, all.heads + first, z,
                                      offset, scores + first, score_variances + first);
  };
  for (std::size_t i = 0; i < whole; i += 4) score(Count<4>(), backward ? whole - 4 - i : i);
  if (count == whole) return;
  if (count == whole + 1) score(Count<1>(), whole);
  if (count == whole + 2) score(Count<2>(), whole);
  if (count == whole + 3) score(Count<3>(), whole);
}

inline Belief score_head(const float* weights, const float* centers, const float* variances,
                         const float* means, std::size_t size, const float* z) {
  Floats sums[4] = {};
  for (std::size_t j = 0; j < size; j += kLanes<float>) {
    add_terms(weights + j, centers + j, variances + j, load(z + j), sums[0], sums[1]);
    sums[2] += (load(weights + j) - load(means + j)) * (load(z + j) - load(centers + j));
  }
  const Four totals = sum_each(sums);
  return {totals[0], totals[1], totals[2]};
}

// Returns by how much a unit step has turned the score at the old centre.
inline float step_head(HeadView head, std::size_t size, const float* z, float step, float stretch,
                       float pull, float gain) {
  Floats turned{};
  for (std::size_t j = 0; j < size; j += kLanes<float>) {
    const Floats center = load(head.centers + j), variance = load(head.variances + j);
    const Floats offset = load(z + j) - center, along = offset * variance;
    const Floats weight = load(head.weights + j),
                 direction = along + stretch * (weight - load(head.means + j));
    turned += direction * center;
    store(head.weights + j, weight + step * direction);
    store(head.centers + j, center + pull * offset);
    store(head.variances + j, variance / (1 + gain * offset * along));
  }
  return sum_lanes(turned);
}

// The share of a weight's precision that is evidence, but for rounding.
[[gnu::always_inline]] inline Floats known_share(Floats variance, Floats prior) {
  const Floats share = 1 - prior * variance;
  return share > 1e-6f ? share : Floats{};
}

// False in the padding, where variances are 0 and quotients are not numbers.
[[gnu::always_inline]] inline Ints in_use(Floats variance) { return variance > 0; }

inline void tally_head(const float* weights, const float* variances, const Prior& prior,
                       Tallies& tallies) {
  for (std::size_t j = 0; j < tallies.size(); j += kLanes<float>) {
    const Floats known = known_share(load(variances + j), load(prior.precisions[0] + j));
    const Floats distance = load(weights + j) - load(prior.means[0] + j);
    Floats terms[Tallies::kEvidence];
    Tallies::write_terms(known, distance, known, terms);
    for (std::size_t i = 0; i < std::size(terms); ++i) {
      store(tallies.sums[i] + j, load(tallies.sums[i] + j) + terms[i]);
    }
  }
}

inline void add_evidence(const float* variances, const float* precisions, std::size_t size,
                         float* sums) {
  for (std::size_t j = 0; j < size; j += kLanes<float>) {
    const Floats variance = load(variances + j);
    const Floats evidence = known_share(variance, load(precisions + j)) / variance;
    store(sums + j, load(sums + j) + (in_use(variance) ? evidence : Floats{}));
  }
}

// Keeps this share of the evidence, and swaps the prior's precisions under it.
inline void renew_variances(float* variances, std::size_t size, const float* before,
                            const float* after, float kept) {
  for (std::size_t j = 0; j < size; j += kLanes<float>) {
    const Floats variance = load(variances + j), known = known_share(variance, load(before + j));
    const Floats renewed = variance / (kept * known + load(after + j) * variance);
    store(variances + j, in_use(variance) ? renewed : Floats{});
  }
}

// Swaps the prior under the weights. Returns how far that has moved the prior's score at the
// centre.
inline float adopt_weights(HeadView head, std::size_t size, const float* precisions,
                           const NextPrior& next) {
  Floats moved{};
  for (std::size_t j = 0; j < size; j += kLanes<float>) {
    const Floats variance = load(head.variances + j), before = load(precisions + j);
    const Floats known = known_share(variance, before), after = load(next.precisions[0] + j);
    const Floats mean = load(head.means + j), shift = load(next.means[0] + j) - mean;
    const Floats followed = max(after, min(before, load(next.loosest[0] + j)));
    const Floats distance = (load(head.weights + j) - mean) / (known + variance * followed);
    const Floats weight =
        mean + tidy(distance) + shift * (after * variance / (known + after * variance));
    store(head.weights + j, in_use(variance) ? weight : Floats{});
    store(head.centers + j, tidy(load(head.centers + j)));
    moved += shift * load(head.centers + j);
  }
  return sum_lanes(moved);
}

// How far a head's slopes, beyond these means, take its score between the origin and its centre.
inline float rise_to_center(const float* weights, const float* centers, const float* means,
                            std::size_t size) {
  Floats rise{};
  for (std::size_t j = 0; j < size; j += kLanes<float>) {
    rise += (load(weights + j) - load(means + j)) * load(centers + j);
  }
  return sum_lanes(rise);
}
