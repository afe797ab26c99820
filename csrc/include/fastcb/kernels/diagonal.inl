// Kernels of DiagonalRegressors. Rows have a padded `width`.

// Lane i holds part of the product of `z` with row i % N; all of it, once N is every lane. Of
// those rows, the first `count` matter. `weights` moves past the rows that were read.
template <std::size_t N>
[[gnu::always_inline]] inline Floats fold_rows(const float*& weights, std::size_t count,
                                               std::size_t width, const float* z) {
  if constexpr (N == kRowsAtOnce) {
    Floats sums[N] = {};
    const float* features = z;
    do {
      for (std::size_t j = 0; j < kPadding; j += kLanes<float>) {
        for (std::size_t i = 0; i < N; ++i) {
          sums[i] += load(weights + i * kPadding + j) * load(features + j);
        }
      }
      weights += N * kPadding;
    } while ((features += kPadding) != z + width);
    return fold<2>(fold<1>(sums[0], sums[1]), fold<1>(sums[2], sums[3]));
  } else {
    constexpr std::size_t half = N / 2;
    const Floats low = fold_rows<half>(weights, count, width, z);
    if (count <= half) return fold<half>(low, low);
    return fold<half>(low, fold_rows<half>(weights, count - half, width, z));
  }
}

// `rewards` may be null.
inline void linear_scores(const float* weights, const float* intercepts, std::size_t count,
                          std::size_t width, const float* z, Link link, float* scores,
                          float* rewards) {
  for (std::size_t row = 0; row < count; row += kLanes<float>) {
    const Floats score =
        fold_rows<kLanes<float>>(weights, count - row, width, z) + load(intercepts + row);
    store(scores + row, score);
    if (rewards) store(rewards + row, through_link(score, link));
  }
}

// Changes one element by storing its whole vector, so that the next load of it need not stall.
[[gnu::always_inline]] inline void add_to_element(float* values, std::size_t index, Floats change) {
  static constexpr std::int32_t lanes[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  float* vector = values + index / kLanes<float> * kLanes<float>;
  const auto lane = static_cast<std::int32_t>(index % kLanes<float>);
  store(vector, load(vector) + (Floats)((Ints)change & (load(lanes) == lane)));
}

inline float score_variance(const Regressor& regressor, std::size_t width, const float* z) {
  Floats variance{};
  for (std::size_t j = 0; j < width; j += kLanes<float>) {
    const Floats offset = load(z + j) - load(regressor.center + j);
    variance += offset * offset / load(regressor.precisions + j);
  }
  return sum_lanes(variance) + 1 / *regressor.mass;
}

// Keeps this share of what the regressor has seen. Its weights stay, but move as easily as they
// would have with so few rows.
inline void fade(const Regressor& regressor, std::size_t width, Prior prior, float kept) {
  *regressor.mass = prior.mass + kept * (*regressor.mass - prior.mass);
  for (std::size_t j = 0; j < width; j += kLanes<float>) {
    const Floats precision = load(regressor.precisions + j);
    store(regressor.precisions + j, prior.precision + kept * (precision - prior.precision));
    // Rounds off a centre that would otherwise approach 0 through the denormals.
    store(regressor.center + j, (load(regressor.center + j) + 0x1p-10f) - 0x1p-10f);
  }
}

// `direction` is scratch.
inline void newton_step(const Regressor& regressor, float* intercepts, std::size_t index,
                        std::size_t width, const float* z, float residual, float curvature,
                        float* direction) {
  const float mass = *regressor.mass, pull = curvature / (mass + curvature), gain = pull * mass;
  *regressor.mass = mass + curvature;
  Floats variance{}, shift{};
  for (std::size_t j = 0; j < width; j += kLanes<float>) {
    const Floats center = load(regressor.center + j), precision = load(regressor.precisions + j);
    const Floats offset = load(z + j) - center, along = offset / precision;
    variance += along * offset;
    shift += along * center;
    store(direction + j, along);
    store(regressor.center + j, center + pull * offset);
    store(regressor.precisions + j, precision + gain * (offset * offset));
  }
  const float step = residual / (1 + curvature * (sum_lanes(variance) + 1 / mass));
  for (std::size_t j = 0; j < width; j += kLanes<float>) {
    float* weights = regressor.weights + interleaved(j);
    store(weights, load(weights) + step * load(direction + j));
  }
  add_to_element(intercepts, index, splat<Floats>(step * (1 / mass - sum_lanes(shift))));
}
