// A layer of rectified units, and outputs that read both those and the inputs.
//
// It learns by RMSProp with weight decay, on small batches. Predictions come from a running average
// of the weights, which is steadier than they are.
#pragma once

#include <algorithm>
#include <cmath>

#include "fastcb/base/random.hpp"
#include "fastcb/features/frames.hpp"
#include "fastcb/simd/products.hpp"

namespace fastcb {

// A row for each unit that it reads.
struct Layer {
  Table<float> weights, averages;
  Table<float> squares;  // of the gradients
};

struct Pace {
  float rate, kept;
  float squares, averages;  // the rates of those running means
  float least;              // of a squared gradient
};

}  // namespace fastcb

#define FASTCB_KERNEL_FILE "fastcb/models/perceptron.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

class Perceptron {
 public:
  static constexpr std::size_t kBatch = 32;

  // A row of each table for each of a batch. The caller writes the inputs and the gradients.
  struct Work {
    Table<float> units;  // the hidden ones, then the inputs
    Table<float> outputs, gradients;
  };

  // It starts with one input, which is always 1, and with outputs of 0.
  Perceptron(std::size_t units, std::size_t outputs) {
    reset(first_, 1, padded(units)), reset(last_, hidden() + 1, outputs);
    scatter(first_, 0, kBiasStart);
  }

  void prepare(Work& work) const {
    if (work.units.width() == hidden() + inputs() && work.outputs.width() == outputs()) return;
    work.outputs.reset(0, 0);  // in case it throws
    work.gradients.reset(kBatch, outputs()), work.units.reset(kBatch, hidden() + inputs());
    work.outputs.reset(kBatch, outputs());
  }

  float* input(Work& work, std::size_t row) const { return work.units[row] + hidden(); }

  // By the `averages` to predict, and by the `weights` to learn.
  void forward(Work& work, std::size_t rows, Table<float> Layer::* which) const {
    const std::size_t stride = work.units.stride();
    product({input(work, 0), stride, 1}, rows, first_.*which, work.units);
    FASTCB_KERNEL(rectify(work.units, rows, hidden()));
    product({work.units[0], stride, 1}, rows, last_.*which, work.outputs);
  }

  // Adds noise to a batch's inputs, which acts as a penalty on the slopes (Bishop, 1995). It fades
  // as the `rounds` to learn from come to outnumber the inputs.
  void blur(Work& work, double rounds) {
    const float deviation = kBlur * std::sqrt(inputs() / (inputs() + rounds));
    for (std::size_t i = 0; i < kBatch; ++i)
      FASTCB_KERNEL(add_noise(random_.bits(), deviation, inputs() - 1, input(work, i) + 1));
  }

  // Follows the gradients of a whole batch. The more `rounds` there are to learn from, the finer
  // the steps, the longer the average and the less the decay.
  void backward(Work& work, double rounds) {
    // The units' gradients come first, while the last layer is as it was.
    if (turned_.rows() < padded(outputs())) turned_.reset(padded(outputs()), hidden());
    if (back_.rows() == 0) back_.reset(kBatch, hidden());
    FASTCB_KERNEL(transpose(last_.weights[0], last_.weights.stride(), hidden(), outputs(),
                            turned_[0], hidden()));
    FASTCB_KERNEL(multiply({work.gradients[0], work.gradients.stride(), 1}, kBatch, outputs(),
                           turned_[0], hidden(), hidden(), back_[0], hidden()));
    FASTCB_KERNEL(gate(work.units, kBatch, back_));

    const double size = 1 + rounds / 100, rate = kRate * std::pow(size, -0.2);
    const double decay = kDecay * std::pow(size, -0.7), first_steps = 1 / ++steps_;
    const auto pace = [&](double speed, double decays) {
      return Pace{float(rate * speed), float(1 - rate * decay * decays),
                  float(std::max(kSquaresRate, first_steps)),
                  float(std::max(kAveragesRate / std::sqrt(size), first_steps)), kLeastSquare};
    };
    // Many inputs move a unit together.
    const double each = 4 / std::sqrt(inputs());
    step(last_, 0, hidden(), work.units[0], work, work.gradients, pace(1.3, 0.55));
    step(last_, hidden(), 1, input(work, 0), work, work.gradients, pace(1, 0));
    step(last_, hidden() + 1, inputs() - 1, input(work, 0) + 1, work, work.gradients,
         pace(0.7 * each, 0.55));
    step(first_, 0, 1, input(work, 0), work, back_, pace(1, 0.3));
    step(first_, 1, inputs() - 1, input(work, 0) + 1, work, back_, pace(each, 1));
  }

  void insert(const Insertion& inputs) {
    Insertion all{{}, hidden() + inputs.width};
    for (std::size_t i = 0; i < hidden(); ++i) all.places.push_back(i);
    for (const std::size_t place : inputs.places) all.places.push_back(hidden() + place);
    Layer first = lengthened(first_, inputs), last = lengthened(last_, all);
    first_ = std::move(first), last_ = std::move(last);
    for (std::size_t j = 0, old = 0; j < inputs.width; ++j) {
      if (old < inputs.places.size() && inputs.places[old] == j) {
        ++old;
      } else {
        scatter(first_, j, kInputStart / std::sqrt(inputs.width));
      }
    }
  }

  // No output changes.
  void convert(const Move& move) {
    const auto convert = [&](Table<float>& weights, std::size_t constant) {
      for (std::size_t k = 0; k < weights.width(); ++k) {
        weights[constant][k] -= move.shift * (weights[constant + move.place][k] /= move.factor);
      }
    };
    for (const auto which : {&Layer::weights, &Layer::averages}) {
      convert(first_.*which, 0), convert(last_.*which, hidden());
    }
  }

  void reserve_outputs(std::size_t count) {
    for (const auto which : kTables) (last_.*which).reserve(hidden() + inputs(), count);
  }

  void insert_outputs(const Insertion& outputs) {
    for (const auto which : kTables) (last_.*which).insert(outputs, which == &Layer::squares);
  }

  void serialize(Archive& archive, std::size_t inputs) {
    if (archive.loading())
      reset(first_, inputs, hidden()), reset(last_, hidden() + inputs, outputs());
    archive.value("steps", steps_, 0, 1e18);
    archive.part("random", random_);
    for (const auto& [name, layer] :
         {std::pair<std::string, Layer*>{"first.", &first_}, {"last.", &last_}}) {
      const std::size_t rows = layer->weights.rows();
      layer->weights.serialize(archive, name + "weights", 0, rows, -1e12, 1e12);
      layer->averages.serialize(archive, name + "averages", 0, rows, -1e12, 1e12);
      layer->squares.serialize(archive, name + "squares", 0, rows, 0, 1e38);
    }
  }

 private:
  // These, and each block's speed and decay, come from a random search on classification sets,
  // whose mistakes hardly change within a third of them.
  static constexpr double kInputStart = 0.5, kBiasStart = 0.15;
  static constexpr double kRate = 0.014, kDecay = 0.9, kSquaresRate = 0.004, kAveragesRate = 0.1;
  static constexpr float kLeastSquare = 1e-3f, kBlur = 0.7f;
  static constexpr Table<float> Layer::* kTables[] = {&Layer::weights, &Layer::averages,
                                                      &Layer::squares};

  std::size_t hidden() const { return first_.weights.width(); }
  std::size_t inputs() const { return first_.weights.rows(); }
  std::size_t outputs() const { return last_.weights.width(); }

  static void reset(Layer& layer, std::size_t rows, std::size_t width) {
    for (const auto which : kTables) (layer.*which).reset(rows, width);
    for (std::size_t i = 0; i < rows; ++i) std::fill_n(layer.squares[i], width, 1.0f);
  }

  static Layer lengthened(const Layer& layer, const Insertion& rows) {
    Layer longer;
    reset(longer, rows.width, layer.weights.width());
    for (const auto which : kTables) {
      for (std::size_t i = 0; i < rows.places.size(); ++i) {
        std::copy_n((layer.*which)[i], layer.weights.width(), (longer.*which)[rows.places[i]]);
      }
    }
    return longer;
  }

  void scatter(Layer& layer, std::size_t row, double deviation) {
    for (std::size_t k = 0; k < layer.weights.width(); ++k) {
      layer.averages[row][k] = layer.weights[row][k] =
          std::sqrt(12.0) * deviation * (random_.uniform() - 0.5);
    }
  }

  static void product(Factors units, std::size_t rows, const Table<float>& weights,
                      Table<float>& out) {
    FASTCB_KERNEL(multiply(units, rows, weights.rows(), weights[0], weights.stride(),
                           weights.width(), out[0], out.stride()));
  }

  // Steps `count` rows of a layer, which read the `units` that start here in the batch's first row.
  void step(Layer& layer, std::size_t first, std::size_t count, const float* units,
            const Work& work, const Table<float>& gradients, Pace pace) {
    constexpr std::size_t kRows = 32;  // so that their gradients stay in the cache
    const std::size_t stride = gradients.stride();
    summed_.resize(std::max(summed_.size(), kRows * stride));
    for (std::size_t done = 0; done < count; done += kRows) {
      const std::size_t rows = std::min(kRows, count - done);
      FASTCB_KERNEL(multiply({units + done, 1, work.units.stride()}, rows, kBatch, gradients[0],
                             stride, gradients.width(), summed_.data(), stride));
      FASTCB_KERNEL(step_weights(layer, first + done, rows, summed_.data(), pace));
    }
  }

  Layer first_, last_;
  double steps_ = 0;
  Random random_{0};

  // Scratch.
  Table<float> turned_, back_;
  Buffer<float> summed_;
};

}  // namespace fastcb
