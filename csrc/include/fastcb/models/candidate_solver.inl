// Kernels of CandidateSolver. A table's rows lie end to end, with room for a vector beyond them.

// 1 in the lanes from `k` on that hold a product, and 0 in the first column and past the row.
[[gnu::always_inline]] inline Floats products_from(std::size_t k, std::size_t width) {
  return (lanes_below<Ints>(width - k) & ~lanes_below<Ints>(k == 0)) ? splat<Floats>(1) : Floats{};
}

// Writes z less its leans to `rest`, and the diagonal's direction for that to `along`. Returns the
// variance.
inline float take_leans_off(Leans leans, HeadView head, const float* z, float* rest, float* along) {
  for (std::size_t row = 0; row < leans.size; row += leans.width) {
    const float context = z[row] - head.centers[row];
    for (std::size_t k = 0, i = row; k < leans.width; k += kLanes<float>, i += kLanes<float>) {
      const Floats action = load(z + k) - load(head.centers + k);
      store(rest + i, load(z + i) - load(leans.on_action + i) * action -
                          load(leans.on_context + i) * context);
    }
  }
  std::fill_n(rest + leans.size, kPadding, 0.0f);
  Floats variance{};
  for (std::size_t i = 0; i < leans.size; i += kLanes<float>) {
    const Floats offset = load(rest + i) - load(head.centers + i);
    store(along + i, offset * load(head.variances + i));
    variance += offset * load(along + i);
  }
  return sum_lanes(variance);
}

// How the weights of the first row, and those of the first column, must move to undo along the
// leans these moves of the products'.
inline void counter_leans(Leans leans, const float* moves, float* actions, float* contexts) {
  for (std::size_t k = 0; k < leans.width; k += kLanes<float>) {
    Floats sum{};
    for (std::size_t i = leans.width + k; i < leans.size + k; i += leans.width)
      sum -= load(leans.on_action + i) * load(moves + i);
    store(actions + k, sum);
  }
  for (std::size_t row = 0; row < leans.size; row += leans.width) {
    Floats sum{};
    for (std::size_t k = 0; k < leans.width; k += kLanes<float>)
      sum -=
          products_from(k, leans.width) * load(leans.on_context + row + k) * load(moves + row + k);
    *contexts++ = sum_lanes(sum);
  }
}

// A step of least squares on a row of this precision, which the diagonal has just learned. Also
// gives the centres their `pull` toward the part of z that `rest` lacked.
inline void move_leans(Leans leans, HeadView head, const float* rest, const float* old_centers,
                       float precision, float pull) {
  for (std::size_t k = 0; k < leans.width; k += kLanes<float>) {
    const Floats own = products_from(k, leans.width);
    const Floats action = own * (load(rest + k) - load(old_centers + k));
    const Floats action_pace = precision * action * load(head.variances + k);
    for (std::size_t row = leans.width, i = row + k; row < leans.size;
         row += leans.width, i += leans.width) {
      const Floats context = own * (rest[row] - old_centers[row]);
      const Floats context_pace = precision * head.variances[row] * context;
      const Floats both = max(action_pace * action + context_pace * context, splat<Floats>(1));
      const Floats error = (load(rest + i) - load(old_centers + i)) / both;
      const Floats first = load(leans.on_action + i), second = load(leans.on_context + i);
      store(head.centers + i, load(head.centers + i) + pull * (first * action + second * context));
      store(leans.on_action + i, first + action_pace * error);
      store(leans.on_context + i, second + context_pace * error);
    }
  }
}
