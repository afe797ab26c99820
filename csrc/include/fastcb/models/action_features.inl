// Kernels of ActionFeatures. A table of products has `height` rows of `width`, end to end, and room
// for a vector beyond them.

// products[i, j] = left[i] * right[j]. `right` is padded with zeros, and so `products` will be.
inline void outer_product(const float* left, std::size_t height, const float* right,
                          std::size_t width, float* products) {
  for (std::size_t i = 0; i < height; ++i, products += width) {
    for (std::size_t j = 0; j < width; j += kLanes<float>) {
      store(products + j, left[i] * load(right + j));
    }
  }
}

// Fills the rows of Folded, and returns the part of the variance that no candidate changes. `leans`
// are as in CandidateSolver, or null.
inline float fold_context(const float* left, std::size_t height, const float* weights,
                          const float* centers, const float* variances, const Table<float>* leans,
                          Table<float>& folded) {
  const std::size_t width = folded.width();
  float constant = 0;
  for (std::size_t k = 0; k < width; k += kLanes<float>) {
    Floats slopes{}, squares{}, linear{}, constants{};
    for (std::size_t j = 0, at = k; j < height; ++j, at += width) {
      // The product's offset is rise * u - center.
      Floats rise = splat<Floats>(left[j]), center = load(centers + at);
      if (leans) {
        const Floats on_action = load((*leans)[0] + at), on_context = load((*leans)[1] + at);
        rise -= on_action;
        center += on_context * (left[j] - centers[at - k]) - on_action * load(centers + k);
      }
      const Floats along = rise * load(variances + at);
      slopes += left[j] * load(weights + at);
      squares += rise * along;
      linear += center * along;
      constants += center * center * load(variances + at);
    }
    store(folded[kSlopes] + k, slopes);
    store(folded[kSquares] + k, squares);
    store(folded[kLinear] + k, -2 * linear);
    for (std::size_t i = 0; i < kLanes<float>; ++i) constant += k + i < width ? constants[i] : 0;
  }
  return constant;
}

template <class T>
Doubles block_variance(const T* row, const FrameView& frames, const Table<double>& block,
                       const float* centers) {
  double offsets[kPadding];
  for (std::size_t k = 0; k < block.width(); k += kLanes<double>) {
    store(offsets + k,
          in_frame(load_as<Doubles>(row + k), frames, k) - load_as<Doubles>(centers + k));
  }
  Doubles variance{};
  for (std::size_t k = 0; k < block.width(); k += kLanes<double>) {
    Doubles sum{};
    for (std::size_t i = 0; i < block.rows(); ++i) sum += offsets[i] * load(block[i] + k);
    variance += sum * load(offsets + k);
  }
  return variance;
}

// A load may run on into the next row, where the scales are 0. NaN in a row makes its score NaN.
template <class T>
void score_candidates(const T* rows, std::size_t count, FrameView frames, const Folding& folding,
                      float* scores, float* variances) {
  const auto& [folded, wide, block, centers] = folding;
  const double level = folded[kSlopes][0], least = double{folded[kSquares][0]} + folded[kLinear][0];
  const double *slopes = wide[kSlopes], *squares = wide[kSquares], *linear = wide[kLinear];
  for (std::size_t a = 0; a < count; ++a, rows += frames.size) {
    Doubles score{}, variance{};
    for (std::size_t k = 0; k < frames.size; k += kLanes<double>) {
      const Doubles raw = load_as<Doubles>(rows + k), u = in_frame(raw, frames, k);
      score += u * load(slopes + k) + (raw - raw);
      variance += u * (u * load(squares + k) + load(linear + k));
    }
    if (block.rows()) variance += block_variance(rows, frames, block, centers);
    const Doubles sums = across<kSum, 2>(fold<1>(score, variance), kLanes<double>);
    scores[a] = sums[0] + level;
    variances[a] = std::max(sums[1] + least, 0.0);
  }
}

// `cells` has a row of scores and one of variances, for the padded `partners`.
inline Belief weigh_cells(const Table<float>& cells, const float* partners) {
  Floats score{}, variance{};
  for (std::size_t j = 0; j < cells.width(); j += kLanes<float>) {
    score += load(cells[0] + j) * load(partners + j);
    variance += load(cells[1] + j) * load(partners + j) * load(partners + j);
  }
  return {sum_lanes(score), sum_lanes(variance)};
}

inline void gram_matrix(const Table<float>& rows, Table<float>& gram) {
  for (std::size_t i = 0; i < rows.rows(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      Doubles sum{};
      for (std::size_t k = 0; k < rows.width(); k += kLanes<double>) {
        sum += load_as<Doubles>(rows[i] + k) * load_as<Doubles>(rows[j] + k);
      }
      gram[i][j] = gram[j][i] = sum_lanes(sum);
    }
  }
}

inline double quadratic_form(const Table<float>& gram, const float* u) {
  Doubles total{};
  for (std::size_t j = 0; j < gram.width(); j += kLanes<double>) {
    Doubles column{};
    for (std::size_t i = 0; i < gram.rows(); ++i)
      column += double{u[i]} * load_as<Doubles>(gram[i] + j);
    total += column * load_as<Doubles>(u + j);
  }
  return sum_lanes(total);
}
