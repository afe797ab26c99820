// The kernel of LargestNormal.

// Adds to each contender's mass its chance to be the largest with a value in [start, start +
// width], up to a factor that all share. `hazards` has room for kNodes values a contender.
inline void integrate_stretch(Contender* contenders, std::size_t count, double start, double width,
                              float* hazards) {
  constexpr std::size_t lanes = kLanes<float>;
  for (std::size_t node = 0; node < kNodes; node += lanes) {
    const Floats positions = load(kNodePositions + node);
    Floats all_below = load(kNodeWeights + node);
    for (std::size_t i = 0; i < count; ++i) {
      const float first = (start - contenders[i].mean) * contenders[i].sharpness;
      const float span = width * contenders[i].sharpness;
      const Floats z = first + span * positions;
      const Floats exponent = max(z * z * static_cast<float>(-M_LOG2E / 2), splat<Floats>(-60));
      const Floats density = exp2(exponent) * 0.39894228f;
      // Abramowitz and Stegun, 26.2.17: within 7.5e-8.
      const Floats t = 1 / (1 + 0.2316419f * max(z, -z));
      Floats series = t * 1.330274429f - 1.821255978f;
      series = series * t + 1.781477937f;
      series = series * t - 0.356563782f;
      series = series * t + 0.319381530f;
      const Floats tail = density * t * series;
      const Floats below = z < 0 ? tail : 1 - tail;
      // Cut off before products of it turn subnormal.
      all_below = all_below > 1e-15f ? all_below * below : Floats{};
      store(hazards + i * lanes, span * density / below);
    }
    for (std::size_t i = 0; i < count; ++i) {
      contenders[i].mass += sum_lanes(all_below * load(hazards + i * lanes));
    }
  }
}
