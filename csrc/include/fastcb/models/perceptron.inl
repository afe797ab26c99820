// Kernels of Perceptron. Rows are padded.

inline void rectify(Table<float>& units, std::size_t rows, std::size_t width) {
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < width; j += kLanes<float>) {
      store(units[i] + j, max(load(units[i] + j), Floats{}));
    }
  }
}

// Uniform noise, from a hash of the seed and the place. The values need no padding.
inline void add_noise(std::uint32_t seed, float deviation, std::size_t size, float* values) {
  const float scale = deviation * std::sqrt(12.0f) * 0x1p-32f;
  for (std::size_t j = 0; j < size; ++j) {
    const std::uint32_t spread = seed += 0x9e3779b1u;
    values[j] += scale * std::int32_t((spread ^ spread >> 15) * 0x85ebca6bu);
  }
}

// No gradient passes a unit that is off.
inline void gate(const Table<float>& units, std::size_t rows, Table<float>& gradients) {
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < gradients.width(); j += kLanes<float>) {
      store(gradients[i] + j, load(units[i] + j) > 0 ? load(gradients[i] + j) : Floats{});
    }
  }
}

// For some rows of a layer, whose gradients lie at its stride.
inline void step_weights(Layer& layer, std::size_t first, std::size_t rows, const float* gradients,
                         Pace pace) {
  const std::size_t width = layer.weights.width(), stride = layer.weights.stride();
  float *weights = layer.weights[first], *averages = layer.averages[first],
        *squares = layer.squares[first];
  for (std::size_t row = 0; row < rows * stride; row += stride) {
    for (std::size_t j = row; j < row + width; j += kLanes<float>) {
      const Floats gradient = load(gradients + j), before = load(squares + j);
      const Floats square = before + pace.squares * (gradient * gradient + pace.least - before);
      const Floats weight =
          tidy(pace.kept * load(weights + j) + pace.rate * gradient / sqrt(square));
      store(squares + j, square);
      store(weights + j, weight);
      store(averages + j, tidy(load(averages + j) + pace.averages * (weight - load(averages + j))));
    }
  }
}
