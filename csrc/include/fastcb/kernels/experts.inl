// Kernels over all the policies of a finite class. Arrays of policies are padded.

// totals[i] += gain where actions[i] == action. Returns the largest total.
inline double credit_followers(double* totals, const Action* actions, std::size_t size, int action,
                               double gain) {
  using Longs = Vector<std::int64_t>;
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

// weights[i] = exp(rate * (totals[i] - top)), but at least 2^-100, which keeps it a normal float.
inline void exponential_weights(const double* totals, std::size_t size, double top, double rate,
                                float* weights) {
  const double binary_rate = rate * M_LOG2E;
  for (std::size_t i = 0; i < size; i += kLanes<double>) {
    store(weights + i, max((load(totals + i) - top) * binary_rate, splat<Doubles>(-100)));
  }
  for (std::size_t i = 0; i < size; i += kLanes<float>) store(weights + i, exp2(load(weights + i)));
}

// Adds to mass[a] the weights of a's followers, for the N actions from `first` on.
template <int N>
void weigh_actions(const float* weights, const Action* actions, std::size_t size, int first,
                   double* mass) {
  Floats sums[N] = {};
  for (std::size_t i = 0; i < size; i += kLanes<float>) {
    const Ints action = load_as<Ints>(actions + i) - first;
    const Floats weight = load(weights + i);
    for (int a = 0; a < N; ++a) sums[a] = action == a ? sums[a] + weight : sums[a];
  }
  for (int a = 0; a < N; ++a) mass[first + a] += sum_lanes(sums[a]);
}

// mass[a] += the weights of the policies that play a. `mass` is padded.
inline void weigh_all_actions(const float* weights, const Action* actions, std::size_t size,
                              int n_actions, double* mass) {
  // A comparison for each action and vector beats one scattered sum for each lane only so long.
  if (n_actions > static_cast<int>(3 * kLanes<float>)) {
    for (std::size_t i = 0; i < size; ++i) mass[actions[i]] += weights[i];
    return;
  }
  // Short blocks keep the float32 sums accurate and the arrays in the first cache.
  constexpr std::size_t block = 64 * kLanes<float>;
  for (std::size_t i = 0; i < size; i += block) {
    const std::size_t count = std::min(block, size - i);
    int a = 0;
    for (; n_actions - a > 6; a += 8) weigh_actions<8>(weights + i, actions + i, count, a, mass);
    if (n_actions - a > 4) {
      weigh_actions<6>(weights + i, actions + i, count, a, mass);
    } else if (n_actions - a > 2) {
      weigh_actions<4>(weights + i, actions + i, count, a, mass);
    } else if (n_actions - a > 0) {
      weigh_actions<2>(weights + i, actions + i, count, a, mass);
    }
  }
}
