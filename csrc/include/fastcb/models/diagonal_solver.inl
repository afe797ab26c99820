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
  const std::size_t size = weights.width(), stride = weights.stride();
  for (std::size_t first = 0; first < count; first += 4) {
    const float *w = weights[first], *c = centers[first], *v = variances[first];
    Floats means[4] = {}, spreads[4] = {};
    for (std::size_t j = 0; j < size; j += kLanes<float>) {
      for (std::size_t i = 0, at = j; i < 4; ++i, at += stride) {
        add_terms(w + at, c + at, v + at, load(z + j), means[i], spreads[i]);
      }
    }
    Four levels, masses;
    for (std::size_t i = 0; i < 4; ++i) {
      const Head& head = heads[std::min(first + i, count - 1)];
      levels[i] = head.level, masses[i] = head.mass;
    }
    store(scores + first, sum_each(means) + (levels + offset));
    store(score_variances + first, sum_each(spreads) + 1 / masses);
  }
}

inline Belief score_head(const float* weights, const float* centers, const float* variances,
                         std::size_t size, const float* z) {
  Floats score{}, variance{};
  for (std::size_t j = 0; j < size; j += kLanes<float>) {
    add_terms(weights + j, centers + j, variances + j, load(z + j), score, variance);
  }
  const Floats sums = across<kSum, 2>(fold<1>(score, variance), kLanes<float>);
  return {sums[0], sums[1]};
}

// How far the head's own slopes, beyond the prior's, take its score from that at its centre.
inline float own_rise(HeadView head, std::size_t size, const float* z) {
  Floats rise{};
  for (std::size_t j = 0; j < size; j += kLanes<float>) {
    rise +=
        (load(head.weights + j) - load(head.means + j)) * (load(z + j) - load(head.centers + j));
  }
  return sum_lanes(rise);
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
