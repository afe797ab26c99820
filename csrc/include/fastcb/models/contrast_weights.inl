// Kernels of ContrastWeights, which take four contrasts at a time. Rows are padded.

inline void read_contrasts(const Contrasts& contrasts, const float* z, const float* centers,
                           float* values) {
  const std::size_t count = contrasts.count(), stride = contrasts.directions().stride();
  for (std::size_t k = 0; k < count; k += 4) {
    const float* const rows = contrasts.directions()[k];
    const std::size_t last = contrasts.features()[std::min(k + 3, count - 1)];
    Floats sums[4] = {};
    for (std::size_t j = 0; j <= last; j += kLanes<float>) {
      const Floats offset = load(z + j) - load(centers + j);
      for (std::size_t i = 0; i < 4; ++i) sums[i] += load(rows + i * stride + j) * offset;
    }
    store(values + k, sum_each(sums));
  }
}

// Writes each contrast's value times its variance. Returns the variance that they add to the score.
inline float find_gains(const float* values, const float* priors, const float* evidence,
                        std::size_t count, float* gains) {
  Four variance{};
  for (std::size_t k = 0; k < count; k += 4) {
    const Four value = load<float, 4>(values + k), prior = load<float, 4>(priors + k);
    const Four gain = value * (prior / (1 + prior * load<float, 4>(evidence + k)));
    store(gains + k, gain), variance += value * gain;
  }
  return sum_lanes(variance);
}

// Adds a round to an owner's sums.
inline void add_to_sums(const float* values, std::size_t count, float pull, float scatter,
                        float precision, ContrastSums sums) {
  for (std::size_t k = 0; k < count; k += 4) {
    const Four value = load<float, 4>(values + k), square = value * value;
    store(sums.pulls + k, load<float, 4>(sums.pulls + k) + pull * value);
    store(sums.scatters + k, load<float, 4>(sums.scatters + k) + scatter * square);
    store(sums.evidence + k, load<float, 4>(sums.evidence + k) + precision * square);
  }
}

// Returns how far the move takes the score at the centres.
inline float move_along(const Contrasts& contrasts, const float* gains, float step,
                        const float* centers, float* weights) {
  Floats turned{};
  for (std::size_t k = 0; k < contrasts.count(); ++k) {
    if (gains[k] == 0) continue;
    for (std::int32_t j = 0; j <= contrasts.features()[k]; j += kLanes<float>) {
      const Floats move = step * gains[k] * load(contrasts.directions()[k] + j);
      store(weights + j, load(weights + j) + move);
      turned += move * load(centers + j);
    }
  }
  return sum_lanes(turned);
}
