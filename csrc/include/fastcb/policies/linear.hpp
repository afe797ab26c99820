// All linear policies. The oracle is approximate: it regresses each action's rewards on the
// standardised features, by ridge, over the rounds that offered it, and plays the largest
// prediction. A gap reads 0, and sets a flag that is a feature like any other.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "fastcb/features/frames.hpp"
#include "fastcb/policies/linear_bank.hpp"
#include "fastcb/policies/normal_equations.hpp"
#include "fastcb/policies/policy_class.hpp"
#include "fastcb/simd/products.hpp"

#define FASTCB_KERNEL_FILE "fastcb/policies/thin_products.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb::policies {

// An oracle with offers keeps a Gram matrix and its factor for each action.
inline void check_equations(double width, double count) {
  check_state_size(count > 1 ? "with available, a regression for each action" : "a regression",
                   16 * width * width * count);
}

// A policy is K rows of d weights, those of the flags, and an intercept. The normal equations are
// kept up to date, so only a bonus costs a pass over the history.
class RidgeOracle : public Oracle {
 public:
  RidgeOracle(Shape shape, double ridge, bool denoise)
      : shape_(shape),
        width_(shape.n_features + 1),
        denoise_(denoise),
        frames_(shape.n_features, {}),
        flag_(std::sqrt(shape.n_features / (shape.n_features + kTries * shape.n_actions))),
        has_flag_(shape.n_features),
        marked_(padded(shape.n_features)),
        z_(padded(shape.n_features)),
        features_(width_),
        rewards_(shape.n_actions),
        offers_(shape.n_actions),
        equations_(width_, shape.n_actions, ridge * shape.n_features),
        bank_(shape, 0) {}

  void add(const Row& x, const double* rewards) override {
    const std::size_t row = rows();
    features_.reserve(row + 1 + kSpareRows);
    offers_.reserve(row, x.available());
    rewards_.reserve(row + 1);
    preview(x);
    if (read(x) && flag_new_gaps(x)) read(x);
    if (x.available()) check_equations(width_, shape_.n_actions);
    rewards_.append(rewards);
    offers_.append(row, x.available());
    set_unoffered(row, 1, rewards_[row], 0, 1, 0);
    features_.resize(row + 1);
    std::copy_n(z_.data(), width_ - 1, features_[row]);
    features_[row][width_ - 1] = 1;
  }

  void note_correction(int action, double prediction) override {
    const std::size_t row = rows() - 1;
    if (denoise_ && row == 0) corrections_.start(equations_.moments().size());
    if (corrections_.empty()) return;
    corrections_.add(row, features_[row], width_, action,
                     weight(row) * (rewards_[row][action] - prediction));
  }

  std::size_t rows() const override { return features_.rows(); }

  void preview(const Row& x) override {
    moves_.reserve(shape_.n_features);
    const bool due = ++shown_ >= next_review_;
    const double* values = x.values();
    if (frames_.standardize(values, z_.data())) {
      std::copy_n(values, shape_.n_features, marked_.data());
      frames_.codes().for_each_in(values, [&](std::size_t j) { marked_[j] = Codes::kMark; });
      values = marked_.data();
    }
    if (!frames_.observe(values, z_.data()) && !due) return;
    next_review_ = shown_ + rows_between_reviews(shown_, {});
    moves_.clear();
    frames_.review([&](const Move& move) { moves_.push_back(move); });
    if (!moves_.empty()) convert();
  }

  void settle() override {
    for_each_block(equations_.rows(), rows(), [&](std::size_t first, int count) {
      equations_.add(features_[first], rewards_[first], offers_, count,
                     [&](std::size_t row) { return root_weight(row); });
    });
  }

  double replay(const Policy& policy, Action* actions) override {
    const int n_actions = shape_.n_actions;
    const std::size_t stride = block_rows() + kPadding;  // not a power of two, for the cache's sake
    Buffer<float> weights(policy.size()), columns(padded(width_) * stride);
    Buffer<float> scores(n_actions * stride);
    std::fill_n(&columns[(width_ - 1) * stride], stride, 1);  // the intercept's, in every block
    for (int a = 0; a < n_actions; ++a) {
      for (int j = 0; j < width_; ++j) weights[j * n_actions + a] = policy[a * width_ + j];
    }
    double total = 0;
    for_each_block(0, rows(), [&](std::size_t first, int count) {
      FASTCB_KERNEL(transpose(features_[first], width_, count, width_ - 1, columns.data(), stride));
      FASTCB_KERNEL(multiply({weights.data(), 1, std::size_t(n_actions)}, n_actions, width_,
                             columns.data(), stride, count, scores.data(), stride));
      const float* base = base_scores(first);
      for (int i = 0; base && i < count; ++i) {
        for (int a = 0; a < n_actions; ++a) scores[a * stride + i] += base[i * n_actions + a];
      }
      set_unoffered(first, count, scores.data(), 1, stride, -HUGE_VALF);
      FASTCB_KERNEL(best_actions(scores.data(), stride, n_actions, count, actions + first));
      total += FASTCB_KERNEL(total_along(rewards_[first], n_actions, actions + first, count));
      if (base) total += FASTCB_KERNEL(total_along(base, n_actions, actions + first, count));
    });
    return total;
  }

  // In the caller's units, for features within their clips. Each action has d weights, what a gap
  // in each column adds instead, and an intercept. Each column's codes follow, filled up with NaN.
  Policy describe(const Policy& policy) const override {
    const std::size_t d = shape_.n_features;
    const FrameView frames = frames_.view();
    Policy raw(shape_.n_actions * (2 * d + 1));
    for (std::size_t a = 0; a * width_ < policy.size(); ++a) {
      const double* own = &policy[a * width_];
      double *weights = &raw[a * (2 * d + 1)], *gaps = weights + d;
      double& intercept = gaps[d] = own[width_ - 1];
      for (std::size_t j = 0; j < d; ++j) {
        weights[j] = own[j] * frames.scales[j];
        intercept -= gaps[j] = weights[j] * frames.means[j];
      }
      for (std::size_t i = 0; i < flagged_.size(); ++i) gaps[flagged_[i]] += flag_ * own[d + i];
    }
    for (std::size_t j = 0; j < d; ++j) {
      std::vector<double> codes = frames_.codes().of(j);
      codes.resize(Codes::kMost, NAN);
      raw.insert(raw.end(), codes.begin(), codes.end());
    }
    return raw;
  }

 protected:
  // What every policy adds to its scores, in the rows from this one on or at a new context. `add`
  // is then given the rewards less those.
  virtual const float* base_scores(std::size_t /*row*/) const { return nullptr; }
  virtual const float* base_scores(const Row&) { return nullptr; }

  void serialize_history(Archive& archive) override {
    archive.part("frames", frames_);
    archive.value("shown", shown_, 0, 1e18);
    archive.value("next_review", next_review_);
    archive.vector("flagged", flagged_);
    if (archive.loading()) {
      for (const std::int32_t j : flagged_) {
        const bool known = j >= 0 && j < shape_.n_features;
        archive.require(known && !std::exchange(has_flag_[j], 1), "flagged", "is out of range");
      }
      make_room_for_flags(flagged_.size());
    }
    archive.history("features", features_);
    archive.history("rewards", rewards_);
    offers_.serialize(archive, rows());
    archive.part("equations", equations_);
    corrections_.serialize(archive, equations_.moments().size());
    archive.require(rewards_.rows() == rows() && equations_.rows() <= rows(), "features",
                    "has the wrong size");
    features_.reserve(rows() + kSpareRows);
  }

 private:
  // The kernels read whole vectors of rows and of features, and ignore what lies past the last.
  static constexpr std::size_t kSpareRows = 2 * kPadding;
  // A flag may rest on a few noisy rounds. So it is small, which adds `ridge` times this many rows
  // for each action to its penalty.
  static constexpr double kTries = 16;

  bool is_gap(const Row& x, std::size_t j) const {
    return std::isnan(x.values()[j]) || frames_.codes().is_code(j, x.values()[j]);
  }

  // Into `z_`. Returns whether the row has a gap.
  bool read(const Row& x) {
    const bool gaps = frames_.standardize(x.values(), z_.data());
    float* flag = z_.data() + shape_.n_features;
    for (const std::int32_t j : flagged_) *flag++ = gaps && is_gap(x, j) ? flag_ : 0;
    return gaps;
  }

  // Returns whether a column has had its first gap.
  [[gnu::noinline]] bool flag_new_gaps(const Row& x) {
    const auto is_new = [&](int j) { return !has_flag_[j] && is_gap(x, j); };
    std::size_t count = flagged_.size();
    for (int j = 0; j < shape_.n_features; ++j) count += is_new(j);
    if (count == flagged_.size()) return false;
    make_room_for_flags(count);
    for (int j = 0; j < shape_.n_features; ++j) {
      if (is_new(j)) flagged_.push_back(j), has_flag_[j] = 1;
    }
    return true;
  }

  // The room doubles, since the whole history is copied. A spare flag is always 0. Nothing changes
  // until all the memory has been found.
  void make_room_for_flags(std::size_t count) {
    const int d = shape_.n_features;
    std::size_t room = count > 0;
    while (room < count) room *= 2;
    const int width = d + std::min<int>(room, d) + 1;
    if (width == width_) return;
    check_equations(width, offers_.empty() ? 1 : shape_.n_actions);
    flagged_.reserve(room);
    z_.resize(padded(width));
    History<float> features(width);
    features.reserve(rows() + 1 + kSpareRows);
    features.resize(rows());
    widen_rows(features_[0], rows(), width_, width, features[0]);
    NormalEquations equations = equations_.widened(width);
    CorrectionFilter corrections = corrections_.widened(width_, width);
    std::vector<Policy> policies = deployed();
    for (Policy& policy : policies) policy = widened_rows(policy, width_, width);
    bank_ = LinearBank<float>({shape_.n_actions, width - 1}, policies.size());

    width_ = width;
    features_ = std::move(features);
    equations_ = std::move(equations);
    corrections_ = std::move(corrections);
    deploy(std::move(policies));
  }

  // Carries the history, the equations and the deployed policies over to the frames that have
  // moved.
  void convert() {
    for (std::size_t row = 0; row < rows(); ++row) {
      float* z = features_[row];
      for (const Move& move : moves_) z[move.place] = move.factor * z[move.place] + move.shift;
    }
    for (const Move& move : moves_) {
      equations_.convert(move);
      corrections_.convert(move, width_);
    }
    restate_deployed([&](Policy& policy) {
      for (double* weights = policy.data(); weights < policy.data() + policy.size();
           weights += width_) {
        for (const Move& move : moves_)
          weights[width_ - 1] -= move.shift * (weights[move.place] /= move.factor);
      }
    });
  }

  // Padded, and small enough for a block to stay in cache.
  std::size_t block_rows() const { return shape_.n_actions > 1024 ? 48 : 192; }

  template <class Visit>
  void for_each_block(std::size_t first, std::size_t end, Visit visit) const {
    for (; first < end; first += block_rows()) visit(first, std::min(block_rows(), end - first));
  }

  // `cells` has one for each action in each of `count` rows, so far apart.
  void set_unoffered(std::size_t first, std::size_t count, float* cells, std::size_t row_step,
                     std::size_t action_step, float value) const {
    for (std::size_t i = 0; i < count && !offers_.empty(); ++i) {
      const Offer offered = offers_[first + i];
      for (int a = 0; offered && a < shape_.n_actions; ++a) {
        float& cell = cells[i * row_step + a * action_step];
        cell = offered[a] ? cell : value;
      }
    }
  }

  // Rows that hold a model's predictions improve as it learns, so later ones weigh more.
  double root_weight(std::size_t row) const { return corrections_.empty() ? 1.0 : row + 1.0; }
  double weight(std::size_t row) const { return root_weight(row) * root_weight(row); }

  Policy maximize(const Bonus& bonus) override {
    Policy policy;
    maximize_into(bonus, policy);
    return policy;
  }

  void maximize_into(const Bonus& bonus, Policy& policy) override {
    settle();
    policy = equations_.moments();
    if (!corrections_.empty()) corrections_.remove_noise(equations_, policy);
    if (bonus.rows > 0) add_bonus_moments(bonus, policy);
    policy = equations_.solve(std::move(policy));
  }

  void add_bonus_moments(const Bonus& bonus, NormalEquations::Matrix& moments) {
    const int n_actions = shape_.n_actions;
    const std::size_t stride = padded(width_);
    extra_.resize(block_rows() * n_actions);
    weighted_.resize(extra_.size());
    product_.resize(n_actions * stride);
    for_each_block(0, bonus.rows, [&](std::size_t first, int count) {
      bonus.fill(first, count, extra_.data());
      // Relative to the block's heaviest row, to stay within float32.
      const double top = root_weight(first + count - 1), root = root_weight(first) / top;
      const double slope = root_weight(first + 1) / top - root;
      FASTCB_KERNEL(weigh_rows(extra_.data(), count, n_actions, root, slope, weighted_.data()));
      set_unoffered(first, count, weighted_.data(), n_actions, 1, 0);
      FASTCB_KERNEL(multiply({weighted_.data(), 1, std::size_t(n_actions)}, n_actions, count,
                             features_[first], width_, width_, product_.data(), stride));
      for (int a = 0; a < n_actions; ++a) {
        for (int j = 0; j < width_; ++j) {
          moments[a * width_ + j] += top * top * product_[a * stride + j];
        }
      }
    });
  }

  void prepare(const std::vector<Policy>& policies) override {
    if (policies.size() != bank_.size()) {
      LinearBank<float> bank({shape_.n_actions, width_ - 1}, policies.size());
      scores_.resize(std::max(scores_.size(), bank.scratch_size()));
      bank_ = std::move(bank);
    }
    for (std::size_t i = 0; i < policies.size(); ++i) {
      const double* weight = policies[i].data();
      for (int a = 0; a < shape_.n_actions; ++a) {
        for (int j = 0; j < width_; ++j) bank_.weight(i, a, j) = *weight++;
      }
    }
  }

  void evaluate(const Row& x, Action* actions) override {
    read(x);
    bank_.act(z_.data(), x.available(), scores_.data(), actions, base_scores(x));
  }

  bool contains(const Policy& policy) const override {
    return policy.size() == equations_.moments().size();
  }

  Shape shape_;
  int width_;
  bool denoise_;
  Frames frames_;
  double shown_ = 0, next_review_ = 0;  // in contexts
  std::vector<Move> moves_;
  float flag_;                         // what a gap sets it to
  std::vector<std::int32_t> flagged_;  // the columns that have had a gap, in that order
  std::vector<std::uint8_t> has_flag_;
  Buffer<double> marked_;  // a row with its codes marked
  Buffer<float> z_;
  History<float> features_;  // in the present frames, then a 1
  History<float> rewards_;   // 0 for an action that was not on offer
  OfferHistory offers_;
  NormalEquations equations_;  // of the rows up to the latest call
  CorrectionFilter corrections_;
  LinearBank<float> bank_;
  Buffer<float> scores_;

  // Kept, because some rules pass a bonus in every round.
  Buffer<double> extra_;
  Buffer<float> weighted_, product_;
};

class Linear : public PolicyClass {
 public:
  Linear(Shape shape, double ridge, bool denoise = true)
      : PolicyClass(shape), ridge_(positive("ridge", ridge)), denoise_(denoise) {
    require_narrow();
    check_state_size("a linear policy", 32.0 * shape.n_actions * shape.n_features);
    require_blas();
  }

  // The theory's stand-in, the number of weights, has learners explore for most of any usual run.
  double log_size() const override { return std::sqrt(shape().n_features + 1.0); }

  bool ranks_actions() const override { return true; }

  void check_context(const Row& x) const override {
    if (x.available()) check_equations(shape().n_features + 1, shape().n_actions);
  }

  std::unique_ptr<Oracle> make_oracle() const override {
    return std::make_unique<RidgeOracle>(shape(), ridge_, denoise_);
  }

 protected:
  double ridge_;

 private:
  bool denoise_;
};

}  // namespace fastcb::policies
