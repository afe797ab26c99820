// Kernels of the linear oracle's passes over its history. Their products have one short side, the
// actions, and BLAS spends longer packing such matrices than multiplying them.

// A tile of `combine_rows`: V vectors of N results, which just fits sixteen registers.
template <int V, int N>
void combine_tile(const float* rows, std::size_t stride, std::size_t count, const float* factors,
                  std::size_t n_results, float* out, std::size_t out_stride, int vectors, int n) {
  if constexpr (V > 1) {
    if (vectors < V) {
      return combine_tile<V - 1, N>(rows, stride, count, factors, n_results, out, out_stride,
                                    vectors, n);
    }
  }
  if constexpr (N > 1) {
    if (n < N) {
      return combine_tile<V, N - 1>(rows, stride, count, factors, n_results, out, out_stride,
                                    vectors, n);
    }
  }
  Floats sums[N][V] = {};
  for (std::size_t i = 0; i < count; ++i, rows += stride, factors += n_results) {
    for (int r = 0; r < N; ++r) {
      for (int v = 0; v < V; ++v) sums[r][v] += load(rows + v * kLanes<float>) * factors[r];
    }
  }
  for (int r = 0; r < N; ++r) {
    for (int v = 0; v < V; ++v) store(out + r * out_stride + v * kLanes<float>, sums[r][v]);
  }
}

// out[r] = the sum over i of factors[i, r] * rows[i], for rows of `width` values. Reads and writes
// up to a vector past each row.
inline void combine_rows(const float* rows, std::size_t stride, std::size_t count,
                         std::size_t width, const float* factors, std::size_t n_results, float* out,
                         std::size_t out_stride) {
  constexpr std::size_t lanes = kLanes<float>;
  for (std::size_t j = 0; j < width; j += 3 * lanes) {
    for (std::size_t r = 0; r < n_results; r += 4) {
      combine_tile<3, 4>(rows + j, stride, count, factors + r, n_results, out + r * out_stride + j,
                         out_stride, (width - j + lanes - 1) / lanes, n_results - r);
    }
  }
}

// Alternates the lanes of `a` and `b`, from lane `First` on.
template <std::size_t First, std::size_t... I>
[[gnu::always_inline]] inline Floats interleave(Floats a, Floats b, std::index_sequence<I...>) {
  return Floats{(I % 2 ? b[First + I / 2] : a[First + I / 2])...};
}

// columns[j, i] = rows[i, j] for j < width. Both sides are rounded up to whole vectors, which must
// be readable.
inline void transpose(const float* rows, std::size_t row_stride, std::size_t count,
                      std::size_t width, float* columns, std::size_t stride) {
  constexpr std::size_t lanes = kLanes<float>, half = lanes / 2;
  constexpr auto each_lane = std::make_index_sequence<lanes>();
  for (std::size_t i = 0; i < count; i += lanes) {
    for (std::size_t j = 0; j < width; j += lanes) {
      Floats square[lanes];
#pragma GCC unroll 16
      for (std::size_t k = 0; k < lanes; ++k) square[k] = load(rows + (i + k) * row_stride + j);
#pragma GCC unroll 4
      for (std::size_t pass = 1; pass < lanes; pass *= 2) {
        Floats next[lanes];
#pragma GCC unroll 8
        for (std::size_t k = 0; k < half; ++k) {
          next[2 * k] = interleave<0>(square[k], square[k + half], each_lane);
          next[2 * k + 1] = interleave<half>(square[k], square[k + half], each_lane);
        }
#pragma GCC unroll 16
        for (std::size_t k = 0; k < lanes; ++k) square[k] = next[k];
      }
#pragma GCC unroll 16
      for (std::size_t k = 0; k < lanes; ++k) store(columns + (j + k) * stride + i, square[k]);
    }
  }
}

// out[i, a] = (root + slope * i)^2 * values[i, a], in one loop however few the actions.
inline void weigh_rows(const double* __restrict values, int count, int n_actions, float root,
                       float slope, float* __restrict out) {
  const float per_cell = 1.0f / n_actions;
  for (int cell = 0; cell < count * n_actions; ++cell) {
    const float factor = root + slope * static_cast<int>((cell + 0.5f) * per_cell);
    out[cell] = factor * factor * static_cast<float>(values[cell]);
  }
}

// The sum of rewards[i, actions[i]].
inline double total_along(const float* rewards, std::size_t n_actions, const Action* actions,
                          std::size_t count) {
  double sums[4] = {};  // one would bound the loop by its latency
  std::size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    for (std::size_t k = 0; k < 4; ++k) sums[k] += rewards[(i + k) * n_actions + actions[i + k]];
  }
  for (; i < count; ++i) sums[0] += rewards[i * n_actions + actions[i]];
  return sums[0] + sums[1] + sums[2] + sums[3];
}
