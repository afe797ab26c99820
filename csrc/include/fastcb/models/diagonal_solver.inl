// Kernels of DiagonalSolver. Rows are padded, and tables have whole fours of them.

[[gnu::always_inline]] inline void add_terms(const float* weights, const float* centers,
                                             const float* variances, Floats z, Floats& score,
                                             Floats& variance) {
  const Floats offset = z - load(centers);
  score += load(weights) * z;
  variance += offset * offset * load(variances);
}

// What `score_heads` gives for one head, without the work for three more.
inline void score_lone_head(const float* weights, const float* centers, const float* variances,
                            std::size_t size, const Head& head, const float* z, float offset,
                            float* scores, float* score_variances) {
  Floats sums[4] = {};
  for (std::size_t j = 0; j < size; j += kLanes<float>) {
    add_terms(weights + j, centers + j, variances + j, load(z + j), sums[0], sums[1]);
  }
  const Four totals = sum_each(sums);
  store(scores, splat<Floats>(totals[0] + (static_cast<float>(head.level) + offset)));
  store(score_variances, splat<Floats>(totals[1] + 1 / static_cast<float>(head.mass)));
}

inline void score_heads(const Table<float>& weights, const Table<float>& centers,
                        const Table<float>& variances, const Head* heads, std::size_t count,
                        const float* z, float offset, float* scores, float* score_variances) {
  constexpr std::size_t lanes = kLanes<float>;
  const std::size_t size = weights.width(), stride = weights.stride();
  for (std::size_t block = 0; block < count; block += lanes) {
    Four all_means[lanes / 4] = {}, all_spreads[lanes / 4] = {};
#pragma GCC unroll 4
    for (std::size_t four = 0; four < lanes / 4; ++four) {
      const std::size_t first = block + 4 * four;
      if (first >= count) break;
      const float *w = weights[first], *c = centers[first], *v = variances[first];
      Floats means[4] = {}, spreads[4] = {};
      for (std::size_t j = 0; j < size; j += lanes) {
        for (std::size_t i = 0, at = j; i < 4; ++i, at += stride) {
          add_terms(w + at, c + at, v + at, load(z + j), means[i], spreads[i]);
        }
      }
      Four levels, masses;
      for (std::size_t i = 0; i < 4; ++i) {
        const Head& head = heads[std::min(first + i, count - 1)];
        levels[i] = head.level, masses[i] = head.mass;
      }
      all_means[four] = sum_each(means) + (levels + offset);
      all_spreads[four] = sum_each(spreads) + 1 / masses;
    }
    store(scores + block, join(all_means));
    store(score_variances + block, join(all_spreads));
  }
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
    const Floats terms[] = {known, known * known, distance, distance * distance, known};
    for (std::size_t i = 0; i < std::size(terms); ++i) {
      store(tallies.sums[i] + j, load(tallies.sums[i] + j) + terms[i]);
    }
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
