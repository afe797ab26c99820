// Finding the best actions. Arrays are padded; ModelLearner explains `ceilings`.

// Minus infinity for an action that is not on offer, and never NaN, even from a damaged model.
[[gnu::always_inline]] inline Floats load_offered(const float* values, const float* ceilings) {
  return min(load(values), load(ceilings));
}

// The largest value on offer, in every lane that holds an action.
[[gnu::always_inline]] inline Floats top_offered(const float* values, const float* ceilings,
                                                 std::size_t size) {
  Floats top = load_offered(values, ceilings);
  for (std::size_t a = kLanes<float>; a < size; a += kLanes<float>) {
    top = max(top, load_offered(values + a, ceilings + a));
  }
  return across<kMax>(top, size);
}

[[gnu::always_inline]] inline Leaders leaders_at(Floats top, const float* values,
                                                 const float* ceilings, std::size_t size) {
  unsigned ties = equal_lanes(load_offered(values, ceilings), top);
  if (size <= kLanes<float>) {
    ties &= (1u << size) - 1;
    return {__builtin_ctz(ties), __builtin_popcount(ties)};
  }
  Leaders leaders{0, 0};
  // Without a branch, since where the leader lies cannot be predicted: `first` counts the actions
  // that come before any tie.
  for (std::size_t a = 0; a < size; a += kLanes<float>) {
    ties = equal_lanes(load_offered(values + a, ceilings + a), top);
    leaders.first += __builtin_ctz(ties | 1u << kLanes<float>) & (leaders.count - 1) >> 31;
    leaders.count += __builtin_popcount(ties);
  }
  return leaders;
}

inline Leaders find_leaders(const float* values, const float* ceilings, std::size_t size) {
  return leaders_at(top_offered(values, ceilings, size), values, ceilings, size);
}
