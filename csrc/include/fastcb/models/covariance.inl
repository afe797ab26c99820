// Kernels of Covariance. They work on panels: four vectors of one padded length,
// interleaved kPadding values at a time, so that a pass reads memory once and in order.

// The inner product of x with each vector of a panel.
[[gnu::always_inline]] inline Four panel_products(const float* panel, const float* x,
                                                  std::size_t length) {
  Floats sums[kPanel] = {};
  for (std::size_t block = 0; block < length; block += kPadding, panel += kPanel * kPadding) {
    for (std::size_t i = 0; i < kPadding; i += kLanes<float>) {
      const Floats value = load(x + block + i);
      for (std::size_t c = 0; c < kPanel; ++c) sums[c] += load(panel + c * kPadding + i) * value;
    }
  }
  return sum_each(sums);
}

// f = U'x. Returns x'Px, the sum of d f^2.
inline double project(const float* u, const double* d, std::size_t size, const float* x, float* f) {
  using Wide = Vector<double, kPanel>;
  Wide variance = {};
  for (std::size_t j = 0; j < size; j += kPanel) {
    const std::size_t length = padded(j + 1);
    const Four products = panel_products(u, x, length);
    store(f + j, products);
    const Wide wide = {products[0], products[1], products[2], products[3]};
    variance += load<double, kPanel>(d + j) * wide * wide;
    u += kPanel * length;
  }
  return sum_lanes(variance);
}

// The diagonal's half of Bierman's update. Leaves g = D f for the old D, and turns f into the
// multiples of the gain that U's columns lose.
inline void shrink_diagonal(double* d, std::size_t size, double precision, float* f, float* g,
                            double* totals) {
  for (std::size_t j = 0; j < size; j += kLanes<double>) {
    const Doubles value = load_as<Doubles>(f + j), weighted = load(d + j) * value;
    store(g + j, weighted);
    store(totals + j, precision * weighted * value);
  }
  double total = 1;
  for (std::size_t j = 0; j < size; ++j) total += std::exchange(totals[j], total);
  std::fill(totals + size, totals + padded(size), total);
  for (std::size_t j = 0; j < size; j += kLanes<double>) {
    const Doubles value = load_as<Doubles>(f + j), diagonal = load(d + j);
    const Doubles ratio = precision * value / load(totals + j);
    store(d + j, diagonal / (1 + ratio * diagonal * value));
    store(f + j, ratio);
  }
}

// gain = U g for the old U, while column j loses f[j] times the gain of the columns before it.
inline void shrink_triangle(float* u, std::size_t size, const float* f, const float* g,
                            float* gain) {
  for (std::size_t i = 0; i < padded(size); i += kLanes<float>) store(gain + i, Floats{});
  for (std::size_t j = 0; j < size; j += kPanel) {
    Floats loses[kPanel], adds[kPanel];
    for (std::size_t c = 0; c < kPanel; ++c) {
      loses[c] = splat<Floats>(f[j + c]);
      adds[c] = splat<Floats>(g[j + c]);
    }
    for (std::size_t block = 0; block <= j; block += kPadding, u += kPanel * kPadding) {
      for (std::size_t i = 0; i < kPadding; i += kLanes<float>) {
        Floats sum = load(gain + block + i);
        for (std::size_t c = 0; c < kPanel; ++c) {
          const Floats column = load(u + c * kPadding + i);
          store(u + c * kPadding + i, column - loses[c] * sum);
          sum += adds[c] * column;
        }
        store(gain + block + i, sum);
      }
    }
  }
}

inline void marginal_variances(const float* u, const double* d, std::size_t size, float* out) {
  for (std::size_t i = 0; i < padded(size); i += kLanes<float>) store(out + i, Floats{});
  for (std::size_t j = 0; j < size; j += kPanel) {
    for (std::size_t block = 0; block <= j; block += kPadding, u += kPanel * kPadding) {
      for (std::size_t i = 0; i < kPadding; i += kLanes<float>) {
        Floats sum = load(out + block + i);
        for (std::size_t c = 0; c < kPanel; ++c) {
          const Floats column = load(u + c * kPadding + i);
          sum += static_cast<float>(d[j + c]) * column * column;
        }
        store(out + block + i, sum);
      }
    }
  }
}

// Row 0 gains the rows times `shears`, and then U becomes S U / S, for S the diagonal of `factors`.
inline void convert_triangle(float* u, std::size_t size, const float* shears,
                             const float* factors) {
  for (std::size_t j = 0; j < size; j += kPanel) {
    const std::size_t length = padded(j + 1);
    const Four gains = panel_products(u, shears, length);
    for (std::size_t c = 0; c < kPanel && j + c < size; ++c) {
      float* const column = u + c * kPadding;
      const float shrunk = 1 / factors[j + c];
      column[0] += gains[c];
      for (std::size_t i = 0; i < length; i += kLanes<float>) {
        store(column + in_panel(i), load(column + in_panel(i)) * (load(factors + i) * shrunk));
      }
      column[in_panel(j + c)] = 1;
    }
    u += kPanel * length;
  }
}
