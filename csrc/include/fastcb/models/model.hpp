// A model predicts each action's reward, and learns online from the action that was played.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <stdexcept>
#include <tuple>
#include <vector>

#include "fastcb/base/archive.hpp"
#include "fastcb/base/half_life.hpp"
#include "fastcb/base/shape.hpp"
#include "fastcb/input/context.hpp"

namespace fastcb {

// How a score becomes a predicted reward in [0, 1].
enum class Link { kIdentity, kLogistic };

// What a rule must know to turn a model's variances into exploration.
struct Confidence {
  float noise = 1;           // multiplies the variances, which count in rounds
  float usual_variance = 1;  // that of the actions that are played
  float roughness = 1;       // multiplies the rough variances too
  float width = 1;           // how much of [0, 1] the rewards fill
  float doubt = 0;           // a fall in all the scores that only the familiar actions have shown
};

// An action is unfamiliar where its variance is this many times the usual one.
inline constexpr float kUnfamiliar = 2;

// All that scoring writes to. Each reader has its own, for one Row, and a model may extend it.
// It shares no cache line with the model, which other threads read.
struct alignas(64) Workspace {
  virtual ~Workspace() = default;

  bool wants_variances = true;                       // if not, a model may leave them out
  std::size_t count = 0;                             // of the round's actions
  Buffer<float> scores, variances, exact_variances;  // padded
};

// A column that a model centres: its number, its mean, and its codes for a gap.
using CentredColumn = std::tuple<std::int32_t, double, std::vector<double>>;

class Model {
 public:
  virtual ~Model() = default;

  // The number of actions is the one that the model was built with.
  const Shape& shape() const { return shape_; }
  Link link() const { return link_; }
  const HalfLife& half_life() const { return half_life_; }
  const Confidence& confidence() const { return confidence_; }

  // For a rule that follows changes itself: the model need not look for any. A half-life still
  // holds.
  void assume_steady() { steady_ = true; }

  // Changes whenever a score may have.
  std::uint64_t version() const { return version_; }

  virtual std::unique_ptr<Workspace> workspace() const { return std::make_unique<Workspace>(); }

  // Fills the scores and their variances, which may be rough or left at 0. A model that has
  // uncertainty may be asked for the `exact` ones too.
  virtual void score(const Row& x, bool exact, Workspace& work) const = 0;
  virtual bool has_uncertainty() const { return false; }

  // The same for the listed actions, whose results move to the front. `work.count` is still that of
  // all actions.
  virtual void score_listed(const Row& x, Shortlist list, bool exact, Workspace& work) const {
    score(x, exact, work);
    for (auto* each : {&work.scores, &work.variances, &work.exact_variances}) {
      for (int a = 0; a < list.size; ++a) (*each)[a] = (*each)[list.actions[a]];
    }
  }

  // Whether several threads may score at once, each with its own workspace.
  virtual bool scores_side_by_side() const { return true; }

  virtual std::vector<CentredColumn> centred_columns() const { return {}; }

  // The reward is in [0, 1], and the round counts `weight` times. The result must not depend on
  // what the workspace was last used for.
  void learn(const Row& x, int action, double reward, double weight, Workspace& work) {
    const NewVersion after{version_};
    on_learn(x, action, reward, weight, work);
  }

  // A context that comes with no reward, from which a model may learn the features' scales.
  void observe(const Row& x, Workspace& work) {
    const NewVersion after{version_};
    on_observe(x, work);
  }

  // Adds untrained actions, up to this many in all. If it throws, the model is as it was.
  void add_actions(int n_actions) {
    if (n_actions <= n_actions_) return;
    const NewVersion after{version_};
    on_add_actions(n_actions);
    n_actions_ = n_actions;
  }

  void serialize(Archive& archive) {
    const NewVersion after{version_};
    on_serialize(archive);
  }

 protected:
  Model(Shape shape, Link link, HalfLife half_life = {})
      : shape_(shape), link_(link), half_life_(half_life) {}

  virtual void on_learn(const Row& x, int action, double reward, double weight, Workspace&) = 0;
  virtual void on_observe(const Row&, Workspace&) {}
  virtual void on_add_actions(int) { refuse("this model cannot change its number of actions"); }
  virtual void on_serialize(Archive& archive) = 0;

  Confidence confidence_;
  bool steady_ = false;

 private:
  struct NewVersion {
    std::uint64_t& version;
    ~NewVersion() { ++version; }
  };

  Shape shape_;
  int n_actions_ = shape_.n_actions;
  Link link_;
  HalfLife half_life_;
  std::uint64_t version_ = 1;
};

inline std::shared_ptr<Model> fitting(std::shared_ptr<Model> model, const Shape& shape) {
  if (!model || model->shape().n_actions != shape.n_actions ||
      model->shape().n_features != shape.n_features ||
      model->shape().n_action_features != shape.n_action_features) {
    refuse("model does not fit the learner; build both with the same shape");
  }
  return model;
}

}  // namespace fastcb
