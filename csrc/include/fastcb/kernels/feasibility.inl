// Kernels of ILTCB's solver, over its history.

// out[i] = top / (floor + slope * mass[i])
inline void reciprocals(const double* __restrict mass, std::size_t size, double top, double floor,
                        double slope, double* __restrict out) {
  for (std::size_t i = 0; i < size; ++i) out[i] = top / (floor + slope * mass[i]);
}
