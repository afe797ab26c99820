// Kernels of DiagonalRegressors.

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

[[gnu::always_inline]] inline void store_scores(const DiagonalState& state, std::size_t row,
                                                Floats products, float* scores, float* rewards) {
  const Floats score = products + load(&state.intercepts[row]);
  store(scores + row, score);
  if (rewards) store(rewards + row, through_link(score, state.link));
}

// `rewards` may be null. Here and below, constant sizes spare small models their loops.
inline void linear_scores(const DiagonalState& state, const float* z, float* scores,
                          float* rewards) {
  const float* weights = state.weights.data();
  if (state.count <= kRowsAtOnce && state.width == kPadding) {
    const Floats parts = fold_rows<kRowsAtOnce>(weights, kRowsAtOnce, kPadding, z);
    return store_scores(state, 0, across<kSum, kRowsAtOnce>(parts, state.n_features), scores,
                        rewards);
  }
  const std::size_t count = state.count, width = state.width;
  for (std::size_t row = 0; row < count; row += kLanes<float>) {
    store_scores(state, row, fold_rows<kLanes<float>>(weights, count - row, width, z), scores,
                 rewards);
  }
}

// Changes one element by storing its whole vector, so that the next load of it need not stall.
[[gnu::always_inline]] inline void set_element(float* values, std::size_t index, float value) {
  static constexpr std::int32_t lanes[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  float* vector = values + index / kLanes<float> * kLanes<float>;
  const auto lane = static_cast<std::int32_t>(index % kLanes<float>);
  store(vector, load(lanes) == lane ? splat<Floats>(value) : load(vector));
}

inline float score_variance(const DiagonalState& state, std::size_t index, const float* z) {
  Floats variance{};
  for (std::size_t j = 0, at = index * state.width; j < state.width; j += kLanes<float>) {
    const Floats offset = load(z + j) - load(&state.centers[at + j]);
    variance += offset * offset / load(&state.precisions[at + j]);
  }
  return sum_lanes(variance) + 1 / state.tallies[index].mass;
}

// Lets a value that decays reach 0 without passing through the denormals.
[[gnu::always_inline]] inline Floats round_off(Floats values) {
  return (values + 0x1p-10f) - 0x1p-10f;
}

// Keeps this share of what a regressor has seen. As the prior gains on the rows, the scores relax
// toward it, or they would grow ever surer and take ever longer to turn.
inline void fade(DiagonalState& state, std::size_t index, float kept) {
  const Prior prior = state.prior;
  Tally& tally = state.tallies[index];
  tally.mass = prior.mass + kept * (tally.mass - prior.mass);
  const float relaxed = kRelaxation * (1 - kept) * prior.mass / tally.mass;
  tally.intercept += relaxed * (prior.score - tally.intercept);
  float* weights = &state.weights[first_weight(index, state.width)];
  float* center = &state.centers[index * state.width];
  float* precisions = &state.precisions[index * state.width];
  for (std::size_t j = 0; j < state.width; j += kLanes<float>) {
    store(precisions + j, prior.precision + kept * (load(precisions + j) - prior.precision));
    store(center + j, round_off(load(center + j)));
    float* some = weights + interleaved(j);
    store(some, round_off(load(some) - relaxed * load(some)));
  }
}

[[gnu::always_inline]] inline void step_row(DiagonalState& state, std::size_t width,
                                            std::size_t index, const float* z, float residual,
                                            float curvature) {
  Tally& tally = state.tallies[index];
  float* centers = &state.centers[index * width];
  float* precisions = &state.precisions[index * width];
  float* weights = &state.weights[first_weight(index, width)];
  float* direction = state.direction.data();
  const float mass = tally.mass, pull = curvature / (mass + curvature), gain = pull * mass;
  Floats variance{}, shift{};
  for (std::size_t j = 0; j < width; j += kLanes<float>) {
    const Floats center = load(centers + j), precision = load(precisions + j);
    const Floats offset = load(z + j) - center, along = offset / precision;
    variance += along * offset;
    shift += along * center;
    store(direction + j, along);
    store(centers + j, center + pull * offset);
    store(precisions + j, precision + gain * (offset * offset));
  }
  const Floats sums = across<kSum, 2>(fold<1>(variance, shift), state.n_features);
  const float own = 1 / mass, step = residual / ((1 + curvature * own) + curvature * sums[0]);
  for (std::size_t j = 0; j < width; j += kLanes<float>) {
    float* some = weights + interleaved(j);
    store(some, load(some) + step * load(direction + j));
  }
  tally.mass = mass + curvature;
  tally.intercept += step * (own - sums[1]);
  set_element(state.intercepts.data(), index, tally.intercept);
}

inline void newton_step(DiagonalState& state, std::size_t index, const float* z, float predicted,
                        float target, float weight) {
  const float residual = weight * (target - predicted);
  const float curvature =
      state.link == Link::kLogistic ? weight * sigmoid_chord(predicted, target) : weight;
  if (state.width == kPadding) return step_row(state, kPadding, index, z, residual, curvature);
  step_row(state, state.width, index, z, residual, curvature);
}
