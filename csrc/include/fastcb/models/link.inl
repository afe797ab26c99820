// From scores to predicted rewards. Arrays are padded.

[[gnu::always_inline]] inline Floats through_link(Floats scores, Link link) {
  return link == Link::kLogistic ? sigmoid(scores) : clamp(scores, Floats{}, splat<Floats>(1));
}

inline void apply_link(const float* scores, std::size_t size, Link link, float* rewards) {
  for (std::size_t a = 0; a < size; a += kLanes<float>) {
    store(rewards + a, through_link(load(scores + a), link));
  }
}
