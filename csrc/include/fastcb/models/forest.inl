// Kernels of Forest.

// A padded gradient's projections, and the sum of its absolute values.
inline Sketch sketch(const float* gradient, const Table<float>& projections) {
  Floats sums[kSketchSize] = {};
  for (std::size_t k = 0; k < projections.width(); k += kLanes<float>) {
    const Floats value = load(gradient + k);
    for (std::size_t i = 0; i + 1 < kSketchSize; ++i) sums[i] += value * load(projections[i] + k);
    sums[kSketchSize - 1] += max(value, -value);
  }
  Sketch sketch;
  store(sketch.data(), sum_each(sums));
  return sketch;
}

// The best cut of these rows on the kPadding inputs from `first` on, just above the value that one
// of the `picked` rows has.
inline Threshold best_cut(const Table<float>& inputs, std::size_t first, const Sketch* sketches,
                          const std::int32_t* rows, std::size_t count, const Picked& picked,
                          const Sketch& total, float prior) {
  constexpr std::size_t last = kSketchSize - 1;
  Threshold best{};
  for (std::size_t j = first; j < std::min(first + kPadding, inputs.width()); j += kLanes<float>) {
    Floats thresholds[kPicked], above[kPicked][kSketchSize] = {};
    for (std::size_t p = 0; p < kPicked; ++p) thresholds[p] = load(inputs[picked[p]] + j) + 1e-4f;
    for (std::size_t i = 0; i < count; ++i) {
      const Floats values = load(inputs[rows[i]] + j);
      for (std::size_t p = 0; p < kPicked; ++p) {
        const Floats passes = values > thresholds[p] ? splat<Floats>(1) : Floats{};
        for (std::size_t k = 0; k < kSketchSize; ++k) above[p][k] += passes * sketches[rows[i]][k];
      }
    }
    for (std::size_t p = 0; p < kPicked; ++p) {
      Floats upper{}, lower{};
      for (std::size_t k = 0; k < last; ++k) {
        upper += above[p][k] * above[p][k];
        lower += (total[k] - above[p][k]) * (total[k] - above[p][k]);
      }
      const Floats weight = above[p][last];
      // No row lies above a threshold in the padding.
      const Floats gains =
          weight > 0 ? upper / (weight + prior) + lower / (total[last] - weight + prior) : Floats{};
      if (const float gain = max_lane(gains); gain > best.gain) {
        const int lane = __builtin_ctz(equal_lanes(gains, splat<Floats>(gain)));
        best = {gain, std::int32_t(j + lane), thresholds[p][lane]};
      }
    }
  }
  return best;
}

// sums += a row, and sizes += its absolute values.
inline void add_gradient(const float* gradient, std::size_t width, float* sums, float* sizes) {
  for (std::size_t k = 0; k < width; k += kLanes<float>) {
    const Floats value = load(gradient + k);
    store(sums + k, load(sums + k) + value);
    store(sizes + k, load(sizes + k) + max(value, -value));
  }
}

// The sum of some rows of a table.
inline void add_rows(const Table<float>& table, const std::int32_t* rows, std::size_t count,
                     float* out) {
  for (std::size_t k = 0; k < table.width(); k += kPadding) {
    Floats sums[kPadding / kLanes<float>] = {};
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t v = 0; v < std::size(sums); ++v)
        sums[v] += load(table[rows[i]] + k + v * kLanes<float>);
    }
    for (std::size_t v = 0; v < std::size(sums); ++v) store(out + k + v * kLanes<float>, sums[v]);
  }
}

// Adds `times` a padded row to some rows of a table.
inline void add_to_rows(const float* row, float times, const std::int32_t* rows, std::size_t count,
                        Table<float>& table) {
  for (std::size_t k = 0; k < table.width(); k += kLanes<float>) {
    const Floats step = times * load(row + k);
    for (std::size_t i = 0; i < count; ++i)
      store(table[rows[i]] + k, load(table[rows[i]] + k) + step);
  }
}
