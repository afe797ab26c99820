// Kernels of Forest.

// The best of some thresholds on one input, for these rows. A row's sketch ends with its weight.
inline Threshold best_cut(const float* inputs, std::size_t stride, const Sketch* sketches,
                          const std::int32_t* rows, std::size_t count, const float* thresholds,
                          const Sketch& total, float prior) {
  constexpr std::size_t lanes = std::min(kLanes<float>, kThresholds), last = kSketchSize - 1;
  using Some = Vector<float, lanes>;
  Threshold best{};
  for (std::size_t first = 0; first < kThresholds; first += lanes) {
    const Some cuts = load<float, lanes>(thresholds + first);
    Some above[kSketchSize] = {};
    for (std::size_t i = 0; i < count; ++i) {
      const Some passes = inputs[rows[i] * stride] > cuts ? splat<Some>(1) : Some{};
      for (std::size_t k = 0; k < kSketchSize; ++k) above[k] += passes * sketches[rows[i]][k];
    }
    Some upper{}, lower{};
    for (std::size_t k = 0; k < last; ++k) {
      upper += above[k] * above[k], lower += (total[k] - above[k]) * (total[k] - above[k]);
    }
    const Some gains = upper / (above[last] + prior) + lower / (total[last] - above[last] + prior);
    for (std::size_t i = 0; i < lanes; ++i) {
      if (gains[i] > best.gain) best = {gains[i], cuts[i]};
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
