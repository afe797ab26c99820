// Kernels of the Standardizer. Sizes are padded.

// Centres in float64, and only then narrows.
inline void standardize(const double* x, const ColumnBlock* blocks, std::size_t size, double clip,
                        float* z) {
  const Floats high = splat<Floats>(static_cast<float>(clip));
  for (std::size_t j = 0; j < size; j += kLanes<float>) {
    const ColumnBlock& block = blocks[j / kPadding];
    Doubles halves[2];
    for (std::size_t half = 0; half < 2; ++half) {
      const std::size_t at = j + half * kLanes<double>, i = at % kPadding;
      halves[half] = (load(x + at) - load(block.mean + i)) * load(block.scale + i);
    }
    store(z + j, clamp(narrow(halves[0], halves[1]), -high, high));
  }
}

inline void accumulate_moments(const double* x, ColumnBlock* blocks, std::size_t size) {
  for (std::size_t j = 0; j < size; j += kLanes<double>) {
    ColumnBlock& block = blocks[j / kPadding];
    const std::size_t i = j % kPadding;
    const Doubles value = load(x + j), low = load(block.low + i), high = load(block.high + i);
    store(block.low + i, min(value, low));
    store(block.high + i, max(value, high));
    // A new extreme is held back, and the one that it displaces is counted in its stead.
    const Doubles reach = load(block.reach + i);
    const Doubles deviation = clamp(clamp(value, low, high) - load(block.mean + i), -reach, reach);
    store(block.sum + i, load(block.sum + i) + deviation);
    store(block.squares + i, load(block.squares + i) + deviation * deviation);
  }
}
