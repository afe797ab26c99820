// Products of small or thin matrices, which BLAS spends longer packing than multiplying.

// A tile of `multiply`: V vectors of N results, which must fit the registers.
template <int V, int N>
void multiply_tile(Factors factors, std::size_t count, const float* rows, std::size_t stride,
                   float* out, std::size_t out_stride, int vectors, int n) {
  if constexpr (V > 1) {
    if (vectors < V) {
      return multiply_tile<V - 1, N>(factors, count, rows, stride, out, out_stride, vectors, n);
    }
  }
  if constexpr (N > 1) {
    if (n < N)
      return multiply_tile<V, N - 1>(factors, count, rows, stride, out, out_stride, vectors, n);
  }
  Floats sums[N][V] = {};
  for (std::size_t i = 0; i < count; ++i, rows += stride, factors.values += factors.per_row) {
    for (int r = 0; r < N; ++r) {
      const float factor = factors.values[r * factors.per_result];
      for (int v = 0; v < V; ++v) sums[r][v] += load(rows + v * kLanes<float>) * factor;
    }
  }
  for (int r = 0; r < N; ++r) {
    for (int v = 0; v < V; ++v) store(out + r * out_stride + v * kLanes<float>, sums[r][v]);
  }
}

// out[r] = the sum over i < count of factors(r, i) * rows[i], for rows of `width` values. Reads and
// writes up to a vector past each row.
inline void multiply(Factors factors, std::size_t n_results, std::size_t count, const float* rows,
                     std::size_t stride, std::size_t width, float* out, std::size_t out_stride) {
  constexpr std::size_t lanes = kLanes<float>;
  constexpr std::size_t most = FASTCB_VECTOR_BYTES == 64 ? 4 : 3;  // of 32 registers, or of 16
  for (std::size_t j = 0; j < width;) {
    // No vector is left over alone, since it would wait on its loads.
    const std::size_t left = (width - j + lanes - 1) / lanes, vectors = most - (left == most + 1);
    for (std::size_t r = 0; r < n_results; r += 4) {
      const Factors some{factors.values + r * factors.per_result, factors.per_result,
                         factors.per_row};
      multiply_tile<most, 4>(some, count, rows + j, stride, out + r * out_stride + j, out_stride,
                             std::min(left, vectors), n_results - r);
    }
    j += vectors * lanes;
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
