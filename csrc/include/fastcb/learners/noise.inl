// Random bits turned into noise, to float32 accuracy. Arrays are padded to twice the usual.

using NoiseBits = Vector<std::uint32_t>;

// -ln u for u uniform in (0, 1), from all but the lowest bit.
[[gnu::always_inline]] inline Floats exponential_from(NoiseBits bits) {
  const Floats u = (__builtin_convertvector((Ints)(bits >> 1), Floats) + 0.5f) * 0x1p-31f;
  // With u = m 2^e and m within sqrt(2) of 1, the series of ln m = 2 atanh(s) is short.
  const Ints e = ((Ints)u - 0x3f3504f3) >> 23;
  const Floats m = (Floats)((NoiseBits)u - ((NoiseBits)e << 23));
  const Floats s = (m - 1) / (m + 1), t = s * s;
  const Floats log_m = s * (2 + t * (2.0f / 3 + t * (2.0f / 5 + t * (2.0f / 7))));
  return __builtin_convertvector(-e, Floats) * static_cast<float>(M_LN2) - log_m;
}

[[gnu::always_inline]] inline Floats with_sign_from(NoiseBits bits, Floats values) {
  return (Floats)((NoiseBits)values ^ (bits << 31));
}

inline void laplace_noise(const std::uint32_t* bits, std::size_t size, float* noise) {
  for (std::size_t i = 0; i < size; i += kLanes<float>) {
    store(noise + i, with_sign_from(load(bits + i), exponential_from(load(bits + i))));
  }
}

// Box and Muller's pairs, from an angle within a quarter turn of 0 and a sign for its cosine. A
// pair lies kPadding apart, so that the same bits give the same noise on every instruction set.
inline void normal_noise(const std::uint32_t* bits, std::size_t size, float* noise) {
  constexpr std::size_t lanes = kLanes<float>;
  for (std::size_t pair = 0; pair < size / 2; pair += lanes) {
    const std::size_t i = pair + pair / kPadding * kPadding;
    store(noise + i, 2 * exponential_from(load(bits + i)));
    for (std::size_t j = i; j < i + lanes; ++j) noise[j] = __builtin_sqrtf(noise[j]);
    const Floats radius = load(noise + i);
    const Floats angle = __builtin_convertvector((Ints)load(bits + i + kPadding), Floats) *
                         static_cast<float>(M_PI * 0x1p-32);
    Floats sine = splat<Floats>(1), cosine = sine;
    for (int n = 12; n > 0; n -= 2) {
      sine = 1 - sine * (angle * angle * (1.0f / (n * (n + 1))));
      cosine = 1 - cosine * (angle * angle * (1.0f / (n * (n - 1))));
    }
    store(noise + i, radius * angle * sine);
    store(noise + i + kPadding, with_sign_from(load(bits + i), radius * cosine));
  }
}

inline void scale_noise(const float* noise, std::size_t size, double scale, double* out) {
  for (std::size_t i = 0; i < size; ++i) out[i] = noise[i] * scale;
}
