// Kernels of Corrections. `common` has a row of intercepts, then a row for each value of z.

constexpr std::size_t kParts = kPadding / kLanes<float>;

[[gnu::always_inline]] inline void add_line(Floats* sums, const float* line, float times) {
  for (std::size_t k = 0; k < kParts; ++k) sums[k] += load(line + k * kLanes<float>) * times;
}

inline void add_up_rows(const Table<float>& common, const float* z, const Table<float>& rare,
                        const std::vector<Term>& terms, float* out) {
  const std::size_t features = common.rows() - 1, stride = common.stride();
  // A cache line at a time, in two sums, so that neither waits on memory or on the other.
  for (std::size_t i = 0; i < stride; i += kPadding) {
    Floats even[kParts], odd[kParts] = {};
    for (std::size_t k = 0; k < kParts; ++k) even[k] = load(common[0] + i + k * kLanes<float>);
    const float* row = common[1] + i;
    std::size_t j = 0;
    for (; j + 1 < features; j += 2, row += 2 * stride) {
      add_line(even, row, z[j]);
      add_line(odd, row + stride, z[j + 1]);
    }
    if (j < features) add_line(even, row, z[j]);
    for (const Term& term : terms) {
      if (term.slot != ColumnSlots::kUnseen) add_line(odd, rare[term.slot] + i, term.z);
    }
    for (std::size_t k = 0; k < kParts; ++k) store(out + i + k * kLanes<float>, even[k] + odd[k]);
  }
}

inline void move_rows(Table<float>& common, const float* z, Table<float>& rare,
                      const std::vector<Term>& terms, const float* steps) {
  const std::size_t features = common.rows() - 1, stride = common.stride();
  Floats squares{};
  for (std::size_t j = 0; j < features; j += kLanes<float>) squares += load(z + j) * load(z + j);
  float length = 1 + sum_lanes(squares);
  for (const Term& term : terms) length += term.z * term.z;
  const float scale = 1 / length;
  add_scaled(steps, scale, stride, common[0]);
  for (std::size_t j = 0; j < features; ++j) add_scaled(steps, scale * z[j], stride, common[1 + j]);
  for (const Term& term : terms) add_scaled(steps, scale * term.z, stride, rare[term.slot]);
}
