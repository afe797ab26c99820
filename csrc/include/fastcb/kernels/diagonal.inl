// Kernels of DiagonalRegressors. Rows have a padded `width`.

inline void linear_scores(const float* weights, const float* intercepts, std::size_t rows,
                          std::size_t width, const float* z, float* scores) {
  for (std::size_t row = 0; row < rows; ++row) {
    Floats sum{};
    for (std::size_t j = 0; j < width; j += kLanes<float>) {
      sum += load(weights + row * width + j) * load(z + j);
    }
    scores[row] = sum_lanes(sum) + intercepts[row];
  }
}

inline void adagrad_step(float* __restrict weights, float* __restrict squares, std::size_t width,
                         const float* z, float residual, float rate) {
  for (std::size_t j = 0; j < width; ++j) {
    const float gradient = residual * z[j];
    squares[j] += gradient * gradient;
    weights[j] += rate * gradient / std::sqrt(squares[j] + 1e-6f);
  }
}
