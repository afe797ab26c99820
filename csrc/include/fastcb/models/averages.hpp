// Each action's average reward, for contexts that are no features: kept apart for each context of
// a Table, or over all contexts.
#pragma once

#include <vector>

#include "fastcb/models/model.hpp"

namespace fastcb::models {

class Averages final : public Model {
 public:
  // With more than one cell, x[0] names the cell.
  Averages(Shape shape, std::int64_t cells)
      : Model(shape, Link::kIdentity),
        cells_(in_range("the number of contexts", cells, 1, INT32_MAX)) {
    check_state_size("the average rewards", 16.0 * cells * shape.n_actions);
    sums_.resize(cells * shape.n_actions);
    counts_.resize(sums_.size());
  }

  void score(const Row& x, bool, Workspace& work) const override {
    const std::size_t first = start(x);
    for (int a = 0; a < shape().n_actions; ++a) {
      work.scores[a] = (sums_[first + a] + 0.5) / (counts_[first + a] + 1);
    }
  }

 private:
  void on_learn(const Row& x, int action, double reward, double weight, Workspace&) override {
    sums_[start(x) + action] += weight * reward;
    counts_[start(x) + action] += weight;
  }

  void on_serialize(Archive& archive) override {
    archive.array("sums", sums_.data(), sums_.size());
    archive.array("counts", counts_.data(), counts_.size());
  }

  std::size_t start(const Row& x) const {
    return static_cast<std::size_t>(std::clamp(x.values()[0], 0.0, cells_ - 1.0)) *
           shape().n_actions;
  }

  std::int64_t cells_;
  std::vector<double> sums_;
  std::vector<double> counts_;
};

}  // namespace fastcb::models
