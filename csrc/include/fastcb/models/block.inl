// Kernels of Block, on the first `size` values of padded vectors, and of a matrix's rows.

inline void multiply(const Table<double>& symmetric, const double* x, std::size_t size,
                     double* product) {
  for (std::size_t j = 0; j < size; j += kLanes<double>) {
    Doubles sum{};
    for (std::size_t i = 0; i < size; ++i) sum += x[i] * load(symmetric[i] + j);
    store(product + j, sum);
  }
}

inline void add_outer_product(const double* x, std::size_t size, double times,
                              Table<double>& matrix) {
  for (std::size_t j = 0; j < size; j += kLanes<double>) {
    const Doubles column = times * load(x + j);
    for (std::size_t i = 0; i < size; ++i)
      store(matrix[i] + j, load(matrix[i] + j) + x[i] * column);
  }
}
