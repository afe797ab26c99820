// Kernels of the linear oracle's passes over its history.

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
