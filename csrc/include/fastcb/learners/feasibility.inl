// Kernels of ILTCB's solver, over its history.

// out[i] = top / (floor + slope * mass[i])
inline void reciprocals(const double* __restrict mass, std::size_t size, double top, double floor,
                        double slope, double* __restrict out) {
  for (std::size_t i = 0; i < size; ++i) out[i] = top / (floor + slope * mass[i]);
}

// The sums of 1 / p and 1 / p^2 over the rows, where p = floor + slope * mass[row, actions[row]].
// A row counts as often as `counts` says, if that is not null.
inline std::pair<double, double> inverse_moments(const double* mass, std::size_t n_actions,
                                                 const Action* actions, const double* counts,
                                                 std::size_t rows, double floor, double slope) {
  constexpr std::size_t block = 64;
  double first[block] = {}, second[block] = {}, chosen[block];
  for (std::size_t start = 0; start < rows; start += block) {
    const std::size_t size = std::min(block, rows - start);
    for (std::size_t i = 0; i < size; ++i) {
      chosen[i] = mass[(start + i) * n_actions + actions[start + i]];
    }
    for (std::size_t i = 0; i < size; ++i) {
      const double inverse = 1 / (floor + slope * chosen[i]);
      const double counted = counts ? counts[start + i] * inverse : inverse;
      first[i] += counted;
      second[i] += counted * inverse;
    }
  }
  std::pair<double, double> sums;
  for (std::size_t i = 0; i < block; ++i) sums = {sums.first + first[i], sums.second + second[i]};
  return sums;
}
