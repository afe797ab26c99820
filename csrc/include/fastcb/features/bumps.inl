// Kernels of Bumps, each over one group: kGroup points, stored a coordinate at a time.
// Below, x is scales * z.

// bumps[l] = exp(-|x - point l|^2), but at least 2^-40, which keeps later products normal floats.
inline void gaussian_bumps(const float* group, const float* scales, const float* z,
                           std::size_t dimensions, float* bumps) {
  constexpr std::size_t lanes = kLanes<float>, ways = 4;
  for (std::size_t l = 0; l < kGroup; l += ways * lanes) {
    Floats squares[ways] = {};
    for (std::size_t j = 0; j < dimensions; ++j) {
      const float x = scales[j] * z[j];
      for (std::size_t way = 0; way < ways; ++way) {
        const Floats difference = load(group + j * kGroup + l + way * lanes) - x;
        squares[way] += difference * difference;
      }
    }
    for (std::size_t way = 0; way < ways; ++way) {
      const Floats exponent = squares[way] * static_cast<float>(-M_LOG2E);
      store(bumps + l + way * lanes, exp2(max(exponent, splat<Floats>(-40))));
    }
  }
}

// pull += the sum over l of weights[l] * (point l - x).
inline void add_pull(const float* group, const float* scales, const float* z,
                     std::size_t dimensions, const float* weights, double* pull) {
  for (std::size_t j = 0; j < dimensions; ++j) {
    Floats sum = {};
    for (std::size_t l = 0; l < kGroup; l += kLanes<float>) {
      sum += load(weights + l) * (load(group + j * kGroup + l) - scales[j] * z[j]);
    }
    pull[j] += sum_lanes(sum);
  }
}
