// Kernels of Contrasts. Rows are padded.

// Adds the outer product to the upper triangle, and to a little more.
inline void add_upper_products(const double* x, Table<double>& moments) {
  for (std::size_t i = 0, size = moments.width(); i < size; ++i) {
    double* const row = moments[i];
    for (std::size_t j = i - i % kLanes<double>; j < size; j += kLanes<double>)
      store(row + j, load(row + j) + x[i] * load(x + j));
  }
}

// Regresses the later features on what is left of feature k. A row's moments give way, left of the
// diagonal, to its weights on the earlier features.
inline void eliminate(std::size_t k, double per_pivot, Table<double>& moments) {
  const double* const pivot = moments[k];
  for (std::size_t i = k + 1, size = moments.width(); i < size; ++i) {
    double* const row = moments[i];
    const double slope = pivot[i] * per_pivot;
    for (std::size_t j = 0; j < size; j += kLanes<double>)
      store(row + j, load(row + j) - slope * load(pivot + j));
    row[k] = -slope;
  }
}
