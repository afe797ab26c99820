// Kernels of a head's challenger. Rows are padded.

// The slopes' product with z - center, and the squared length of that.
inline std::pair<float, float> correct(const float* slopes, const float* center, const float* z,
                                       std::size_t size) {
  Floats product{}, squares{};
  for (std::size_t j = 0; j < size; j += kLanes<float>) {
    const Floats offset = load(z + j) - load(center + j);
    product += load(slopes + j) * offset;
    squares += offset * offset;
  }
  const Floats sums = across<kSum, 2>(fold<1>(product, squares), kLanes<float>);
  return {sums[0], sums[1]};
}

inline void move_slopes(float* slopes, const float* center, const float* z, std::size_t size,
                        float step) {
  for (std::size_t j = 0; j < size; j += kLanes<float>) {
    store(slopes + j, load(slopes + j) + step * (load(z + j) - load(center + j)));
  }
}
