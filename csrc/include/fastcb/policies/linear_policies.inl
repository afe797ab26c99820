// Kernels that evaluate many linear policies at once.

template <std::size_t N, class T>
[[gnu::always_inline]] inline void score_vectors(const T* weights, std::size_t stride, const T* x,
                                                 std::size_t n_features, T* scores) {
  Vector<T> sums[N];
  for (std::size_t v = 0; v < N; ++v) sums[v] = load(weights + n_features * stride + v * kLanes<T>);
  for (std::size_t j = 0; j < n_features; ++j) {
    for (std::size_t v = 0; v < N; ++v)
      sums[v] += load(weights + j * stride + v * kLanes<T>) * x[j];
  }
  for (std::size_t v = 0; v < N; ++v) store(scores + v * kLanes<T>, sums[v]);
}

// `weights` has a row of `columns` (padded) values for each feature, then one of intercepts.
template <class T>
void score_columns(const T* weights, std::size_t columns, const T* x, std::size_t n_features,
                   T* scores) {
  constexpr std::size_t lanes = kLanes<T>;
  std::size_t c = 0;
  for (; c + 8 * lanes <= columns; c += 8 * lanes) {
    score_vectors<8>(weights + c, columns, x, n_features, scores + c);
  }
  if (c + 4 * lanes <= columns) {
    score_vectors<4>(weights + c, columns, x, n_features, scores + c);
    c += 4 * lanes;
  }
  if (c + 2 * lanes <= columns) {
    score_vectors<2>(weights + c, columns, x, n_features, scores + c);
    c += 2 * lanes;
  }
  if (c < columns) score_vectors<1>(weights + c, columns, x, n_features, scores + c);
}

// actions[i] = the first a with the largest scores[a * stride + i]. Reads and writes up to a
// vector past `count`.
template <class T>
void best_actions(const T* scores, std::size_t stride, int n_actions, std::size_t count,
                  Action* actions) {
  using Index = decltype(Vector<T>{} > 0);
  for (std::size_t i = 0; i < count; i += kLanes<T>) {
    Vector<T> top = load(scores + i);
    Index best{};
    for (int a = 1; a < n_actions; ++a) {
      const Vector<T> score = load(scores + a * stride + i);
      best = score > top ? splat<Index>(a) : best;
      top = max(score, top);
    }
    store(actions + i, best);
  }
}

// The actions of `count` policies, whose column a * count + i scores policy i's action a.
template <class T>
void linear_actions(const T* weights, const T* x, std::size_t n_features, int n_actions,
                    std::size_t count, Offer offered, const T* base, T* scores, Action* actions) {
  score_columns(weights, padded(n_actions * count), x, n_features, scores);
  for (int a = 0; base && a < n_actions; ++a) {
    for (std::size_t i = 0; i < count; ++i) scores[a * count + i] += base[a];
  }
  for (int a = 0; offered && a < n_actions; ++a) {
    for (std::size_t i = 0; !offered[a] && i < count; ++i) scores[a * count + i] = -HUGE_VAL;
  }
  if (count > 1) return best_actions(scores, count, n_actions, count, actions);
  int best = 0;
  T top = scores[0];
  for (int a = 1; a < n_actions; ++a) {
    best = scores[a] > top ? a : best;
    top = max(scores[a], top);
  }
  *actions = best;
}
