// From scores to predicted rewards. Arrays are padded.

[[gnu::always_inline]] inline Floats through_link(Floats scores, Link link) {
  return link == Link::kLogistic ? sigmoid(scores) : clamp(scores, Floats{}, splat<Floats>(1));
}

inline void apply_link(const float* scores, std::size_t size, Link link, float* rewards) {
  for (std::size_t a = 0; a < size; a += kLanes<float>) {
    store(rewards + a, through_link(load(scores + a), link));
  }
}

// Neglect is judged by the `rough` variance, since the usual one is rough too.
[[gnu::always_inline]] inline Floats add_margin(Floats scores, Floats variance, Floats rough,
                                                const Confidence& confidence, Optimism optimism) {
  const Floats usual = splat<Floats>(confidence.usual_variance);
  const Floats neglect = rough_log_ratio(rough, usual);
  const Floats plain = max(confidence.noise * variance, Floats{});
  const Floats squared =
      (optimism.growth * plain) * (neglect * (neglect + 2)) + optimism.base * plain;
  const Floats doubt = rough > kUnfamiliar * usual ? splat<Floats>(confidence.doubt) : Floats{};
  return sqrt(squared) + (scores + doubt);
}

inline void raise_scores(const Workspace& work, Confidence confidence, Optimism optimism, Link link,
                         float* scores, float* rewards) {
  const float *const means = work.scores.data(), *const variances = work.variances.data();
  for (std::size_t a = 0, count = work.count; a < count; a += kLanes<float>) {
    const Floats variance = load_in_fours(variances + a, count - a);
    const Floats score =
        add_margin(load_in_fours(means + a, count - a), confidence.roughness * variance, variance,
                   confidence, optimism);
    store(scores + a, score);
    store(rewards + a, through_link(score, link));
  }
}

inline void find_margins(const float* variances, const float* rough, std::size_t size,
                         const Confidence& confidence, Optimism optimism, float* margins) {
  for (std::size_t a = 0; a < size; a += kLanes<float>) {
    store(margins + a,
          add_margin(Floats{}, load(variances + a), load(rough + a), confidence, optimism));
  }
}
