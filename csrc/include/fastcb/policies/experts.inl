// Kernels over all the policies of a finite class. Arrays of policies are padded.

// totals[i] += gain where actions[i] == action. Returns the largest total.
inline double credit_followers(double* totals, const Action* actions, std::size_t size, int action,
                               double gain) {
  constexpr std::size_t lanes = kLanes<double>;
  // Two running maxima, since one would bound the loop by its latency.
  Doubles top[2] = {splat<Doubles>(-HUGE_VAL), splat<Doubles>(-HUGE_VAL)};
  for (std::size_t i = 0; i < size; i += 2 * lanes) {
    for (std::size_t half = 0; half < 2; ++half) {
      const std::size_t at = i + half * lanes;
      const Doubles before = load(totals + at);
      const Doubles after = load_as<Longs>(actions + at) == action ? before + gain : before;
      store(totals + at, after);
      top[half] = max(top[half], after);
    }
  }
  return max_lane(max(top[0], top[1]));
}

// totals[i] += gains[actions[i]]; this one needs no padding.
inline void credit_all(double* __restrict totals, const Action* actions, std::size_t size,
                       const double* gains) {
  for (std::size_t i = 0; i < size; ++i) totals[i] += gains[actions[i]];
}

inline double largest(const double* totals, std::size_t size) {
  Doubles top = load(totals);
  for (std::size_t i = 0; i < size; i += kLanes<double>) top = max(top, load(totals + i));
  return max_lane(top);
}

// gaps[i] = totals[i] - top, which float32 holds well where it matters: near the top.
inline void measure_gaps(const double* totals, std::size_t size, double top, float* gaps) {
  for (std::size_t i = 0; i < size; i += kLanes<double>) {
    store(gaps + i, max(load(totals + i) - top, splat<Doubles>(-1e38)));
  }
}

// weights[i] = exp(rate * gaps[i]), but at least 2^-100, which keeps it a normal float.
inline void exponential_weights(const float* gaps, std::size_t size, double rate, float* weights) {
  const float binary_rate = rate * M_LOG2E;
  for (std::size_t i = 0; i < size; i += kLanes<float>) {
    store(weights + i, exp2(max(load(gaps + i) * binary_rate, splat<Floats>(-100))));
  }
}

inline void exponential_weights(const double* totals, std::size_t size, double top, double rate,
                                float* weights) {
  measure_gaps(totals, size, top, weights);
  exponential_weights(weights, size, rate, weights);
}

// Adds to mass[a] the weights of a's followers, for the `count` (at most N) actions from `first`.
template <int N>
void weigh_actions(const float* weights, const Action* actions, std::size_t size, int first,
                   int count, double* mass) {
  if constexpr (N > 1) {
    if (count < N) return weigh_actions<N - 1>(weights, actions, size, first, count, mass);
  }
  Floats sums[N];
  for (int a = 0; a < N; ++a) sums[a] = Floats{};
  for (std::size_t i = 0; i < size; i += kLanes<float>) {
    const Ints action = load_as<Ints>(actions + i);
    const Floats weight = load(weights + i);
    for (int a = 0; a < N; ++a) sums[a] = action == first + a ? sums[a] + weight : sums[a];
  }
#pragma GCC unroll 8
  for (int a = 0; a < N; ++a) mass[first + a] += sum_lanes(sums[a]);
}

// mass[a] += the weights of the policies that play a.
inline void weigh_all_actions(const float* weights, const Action* actions, std::size_t size,
                              int n_actions, double* mass) {
  // A comparison for each action and vector beats one scattered sum for each lane only so long.
  if (n_actions > static_cast<int>(3 * kLanes<float>)) {
    for (std::size_t i = 0; i < size; ++i) mass[actions[i]] += weights[i];
    return;
  }
  for (int a = 0; a < n_actions; a += 8) {
    weigh_actions<8>(weights, actions, size, a, n_actions - a, mass);
  }
}
