// The kernel of Logits. Rows are padded.

// Writes exp(outputs - their largest), at least 2^-20, and 0 past `count`. Returns the sum.
inline double relative_exponentials(const float* outputs, std::size_t count, float* out) {
  Floats lane, top = splat<Floats>(-HUGE_VALF);
  for (std::size_t i = 0; i < kLanes<float>; ++i) lane[i] = i;
  for (std::size_t a = 0; a < count; a += kLanes<float>) {
    top = lane < float(count - a) ? max(load(outputs + a), top) : top;
  }
  const float largest = max_lane(top);
  Doubles total{};
  for (std::size_t a = 0; a < count; a += kLanes<float>) {
    const Floats power = max((load(outputs + a) - largest) * float{M_LOG2E}, splat<Floats>(-20));
    store(out + a, lane < float(count - a) ? exp2(min(power, Floats{})) : Floats{});
    total += load_as<Doubles>(out + a) + load_as<Doubles>(out + a + kLanes<double>);
  }
  return sum_lanes(total);
}
