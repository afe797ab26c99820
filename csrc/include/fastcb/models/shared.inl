// Kernels of the shared models. A table of products has `height` rows of `width`, end to end, and
// room for a vector beyond them.

// products[i, j] = left[i] * right[j]. `right` is padded with zeros, and so `products` will be.
inline void outer_product(const float* left, std::size_t height, const float* right,
                          std::size_t width, float* products) {
  for (std::size_t i = 0; i < height; ++i, products += width) {
    for (std::size_t j = 0; j < width; j += kLanes<float>) {
      store(products + j, left[i] * load(right + j));
    }
  }
}

// slopes[j] is the sum of left[i] * weights[i, j]. Its padding is left finite.
inline void fold_context(const float* left, std::size_t height, const float* weights,
                         std::size_t width, double* slopes) {
  for (std::size_t j = 0; j < width; j += kLanes<float>) {
    Floats even{}, odd{};
    std::size_t i = 0;
    for (; i + 1 < height; i += 2) {
      even += left[i] * load(weights + i * width + j);
      odd += left[i + 1] * load(weights + (i + 1) * width + j);
    }
    if (i < height) even += left[i] * load(weights + i * width + j);
    store(slopes + j, even + odd);
  }
}

[[gnu::always_inline]] inline Doubles standardized(Doubles raw, std::size_t column,
                                                   const CandidateScorer& scorer) {
  const Doubles clip = splat<Doubles>(scorer.clip);
  return clamp((raw - load(scorer.means + column)) * load(scorer.scales + column), -clip, clip);
}

// Both rows are padded.
inline void standardize_candidate(const double* row, const CandidateScorer& scorer, float* u) {
  for (std::size_t j = 0; j < scorer.width; j += kLanes<double>) {
    store(u + j, standardized(load(row + j), j, scorer));
  }
}

// Lane by lane, a candidate's standardised features times their slopes. A load may run on into the
// next row, where the scales are 0, but not past the last.
template <bool Last, class T>
[[gnu::always_inline]] inline Doubles candidate_terms(const T* row, const CandidateScorer& scorer) {
  Doubles sum{};
  for (std::size_t j = 0; j < scorer.width; j += kLanes<double>) {
    const Doubles raw =
        Last ? load_first<Doubles>(row + j, scorer.width - j) : load_as<Doubles>(row + j);
    sum += standardized(raw, j, scorer) * load(scorer.slopes + j);
  }
  return sum;
}

// Lane i holds part of the sum for row i % N; all of it, once N is every lane. Every row is summed
// in one order, so that equal candidates tie.
template <std::size_t N, bool Last, class T>
[[gnu::always_inline]] inline Doubles fold_candidates(const T* rows, std::size_t count,
                                                      const CandidateScorer& scorer) {
  if constexpr (N == 1) {
    return candidate_terms<Last>(rows, scorer);
  } else {
    constexpr std::size_t half = N / 2;
    const Doubles low = fold_candidates<half, Last>(rows, count, scorer);
    if (Last && count <= half) return fold<half>(low, low);
    return fold<half>(
        low, fold_candidates<half, Last>(rows + half * scorer.width, count - half, scorer));
  }
}

template <class T>
void score_candidates(const T* rows, std::size_t count, CandidateScorer scorer, float* scores) {
  constexpr std::size_t lanes = kLanes<double>;
  const std::size_t spare_rows = (lanes - 1 + scorer.width - 1) / scorer.width;
  for (std::size_t a = 0; a < count; a += lanes) {
    const T* first = rows + a * scorer.width;
    const Doubles sums = a + lanes + spare_rows <= count
                             ? fold_candidates<lanes, false>(first, lanes, scorer)
                             : fold_candidates<lanes, true>(first, count - a, scorer);
    store(scores + a, sums + scorer.offset);
  }
}

// `size` is padded.
template <class A, class B>
double wide_product(const A* a, const B* b, std::size_t size) {
  Doubles sum{};
  for (std::size_t j = 0; j < size; j += kLanes<double>) {
    sum += load_as<Doubles>(a + j) * load_as<Doubles>(b + j);
  }
  return sum_lanes(sum);
}

// u'Gu, where G has `size` padded rows.
inline double quadratic_form(const double* gram, std::size_t size, const float* u) {
  Doubles total{};
  for (std::size_t j = 0; j < size; j += kLanes<double>) {
    Doubles column{};
    for (std::size_t i = 0; i < size; ++i)
      column += double{u[i]} * load(gram + i * padded(size) + j);
    total += column * load_as<Doubles>(u + j);
  }
  return sum_lanes(total);
}
