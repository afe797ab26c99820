// A diagonal solver for PerAction, whose heads also learn along the contrasts that matter.
#pragma once

#include "fastcb/models/contrast_weights.hpp"
#include "fastcb/models/diagonal_solver.hpp"

namespace fastcb {

template <class Diagonal>
class ContrastSolver : public Diagonal {
 public:
  using Diagonal::Diagonal;
  using typename Diagonal::Work;

  [[gnu::always_inline]] Step learn(std::size_t head, const float* z, Round round, Work& work) {
    const float* const centers = this->centers(head);
    if (__builtin_expect(contrasts_.wants_row(), 0))
      contrasts_.sample(z, centers, this->size(), this->heads(), [this] { return total_mass(); });
    if (contrasts_.any()) contrasts_.read(z, centers);
    if (contrasts_.any_matter()) round.variance += contrasts_.variance(head);
    const float mass = this->mass(head);
    const Step step = Diagonal::learn(head, z, round, work);
    if (contrasts_.any_matter())
      this->heads_[head].level -= contrasts_.move(step.size, centers, this->weights_[head]);
    if (contrasts_.any())
      contrasts_.record(head, 1, step, round.noise, this->slope_gain(step, mass));
    return step;
  }

  void fade(std::size_t head, double kept, Work& work) {
    Diagonal::fade(head, kept, work);
    contrasts_.fade(head, kept);
  }

  void reset(std::size_t head) {
    Diagonal::reset(head);
    contrasts_.fade(head, 0);
  }

  void reserve(std::size_t heads, std::size_t size) {
    Diagonal::reserve(heads, size);
    contrasts_.reserve(heads);
  }

  void add_heads_up_to(std::size_t count) {
    Diagonal::add_heads_up_to(count);
    contrasts_.add_owners_up_to(count);
  }

  void insert(const Insertion& insertion) {
    Diagonal::insert(insertion);
    contrasts_.clear();
  }

  void rescale(std::size_t j, double factor) {
    Diagonal::rescale(j, factor);
    contrasts_.rescale(j, factor);
  }

  void adopt(const NextPrior& next, std::size_t rounds, Work& work) {
    Diagonal::adopt(next, rounds, work);
    contrasts_.fit_priors(/*rivals=*/this->heads() > 1);
  }

  void serialize(Archive& archive, std::size_t size) {
    Diagonal::serialize(archive, size);
    archive.part("contrasts", contrasts_, size, this->heads());
  }

 private:
  double total_mass() const {
    double total = 0;
    for (const Head& each : this->heads_) total += each.mass;
    return total;
  }

  ContrastWeights contrasts_;
};

}  // namespace fastcb
