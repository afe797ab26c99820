// A learner that fills a page: a distinct item for each slot, and a reward from each.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "fastcb/pages/lottery.hpp"
#include "fastcb/pages/positions.hpp"
#include "fastcb/runtime/runtime.hpp"

namespace fastcb::pages {

inline constexpr std::int64_t kMaxSlots = 128;

// A page that was shown. Each array has a value for each slot.
struct Page {
  const std::int64_t* actions;
  const double* rewards;  // NaN where the slot was not seen
  const double* probs;    // or null, if they are not known
};

class Ranker final : public Runtime {
 public:
  using Options = GapSchedule::Options;

  // It trains `model`, so no other may hold it.
  Ranker(const Settings& settings, std::shared_ptr<Model> model, std::int64_t slots,
         const Options& options = {})
      : Runtime(settings),
        slots_(in_range("slots", slots, std::int64_t{1}, kMaxSlots)),
        min_prob_(in_range("min_prob", options.min_prob, 0.0, 1.0 / n_actions())),
        least_firmness_(10 * options.gamma),
        predictor_(fitting(std::move(model), settings.shape)),
        schedule_(settings.shape, options),
        lottery_(slots_),
        positions_(slots_, predictor_.half_life()),
        drawn_(slots_),
        shown_(slots_) {
    if (!settings.shape.varying && slots_ > n_actions()) {
      refuse("slots is ", slots_, ", but there are only ", n_actions(), " actions; a page ",
             "repeats no action, so pass fewer slots or more actions");
    }
    lottery_.reserve(n_actions());
    allow_shortlists();
    if (predictor_.model().scores_side_by_side()) {
      allow_twins<Ranker>(predictor_.share(), slots, options);
    }
  }

  int slots() const { return slots_; }

  // `size` is the length of each array, and must be the number of slots.
  void choose(const Context& x, std::int64_t* actions, double* probs, std::int64_t size) {
    const Reader reader(*this, Access::kDraw);
    reader->check_size("actions", size);
    const Row& row = reader->read_enough(x);
    reader->check_budget();
    reader->draw(row, actions, probs);
  }

  // With action features, `x` holds the candidates that the page's actions index.
  void update(const Context& x, const Page& page, std::int64_t size) {
    const auto locked = lock();
    check_size("actions", size);
    teach(x, read_page(x, page), page, 1);
  }

  // `out` is a row-major matrix of `size` values, with a row for each slot.
  void probabilities(const Context& x, double* out, std::int64_t size) {
    const Reader reader(*this, Access::kGlance);
    const Row& row = reader->read_enough(x);
    const std::int64_t slots = reader->slots_, count = reader->all_actions();
    if (size != slots * count) {
      refuse("out has room for ", size, " values; pass ", slots, " rows of ", count);
    }
    reader->write_probabilities(row, out, count);
  }

  // The best page found so far.
  void predict(const Context& x, std::int64_t* actions, std::int64_t size) {
    const Reader reader(*this, Access::kGlance);
    reader->check_size("actions", size);
    reader->write_best(reader->read_enough(x), actions);
  }

  // Each action's predicted reward in the best slot, in the caller's units.
  void scores(const Context& x, double* out, std::int64_t size) {
    const Reader reader(*this, Access::kGlance);
    const Row& row = reader->read(x);
    reader->check_room(size);
    reader->write_scores(row, out);
  }

  std::vector<double> position_weights() {
    return Reader(*this, Access::kGlance)->positions_.weights();
  }

 private:
  friend class PageBatch;

  // Checking

  void check_size(const char* name, std::int64_t size) const {
    if (size != slots_) {
      refuse(name, " has ", size, " values, but a page has ", slots_, " slots; pass one for each");
    }
  }

  void check_slot_reward(double reward) const {
    if (!std::isnan(reward)) check_reward(reward);
  }

  const Row& read_enough(const Context& x) {
    const Row& row = read(x);
    if (const int count = count_offered(row.available(), n_actions()); count < slots_) {
      refuse("slots is ", slots_, ", but the number of actions on offer is ", count,
             "; a page repeats no action, so offer at least ", slots_);
    }
    return row;
  }

  const Row& read_page(const Context& x, const Page& page) {
    if (x.action_features && x.n_candidates < slots_) {
      refuse("action_features has ", x.n_candidates, " rows, but a page has ", slots_,
             " slots; pass the candidates that choose was given");
    }
    const std::int64_t count = x.action_features ? x.n_candidates : all_actions();
    for (int j = 0; j < slots_; ++j) {
      const std::int64_t action = page.actions[j];
      if (action < 0 || action >= count) {
        refuse("actions[", j, "] is ", action, "; pass a value from 0 to ", count - 1);
      }
      if (const int k = std::find(page.actions, page.actions + j, action) - page.actions; k < j) {
        refuse("actions[", j, "] repeats actions[", k, "]; pass a distinct action for each slot");
      }
      if (leaves_out(x, action)) {
        refuse("actions[", j, "] is an action that available does not offer; pass the same ",
               "available as when the page was chosen");
      }
      check_slot_reward(page.rewards[j]);
      if (page.probs) check_prob(page.probs[j], "choose");
    }
    return read_played(x, page.actions[0]);
  }

  // Choosing

  // What a page is ranked by: the one place where predicted rewards enter the rule.
  Predictions predicted(const Row& x, bool exploring) {
    if (has_action_features()) predictor_.resize(n_actions());
    return exploring ? schedule_.outlook(predictor_, x) : predictor_.predict(x);
  }

  GapRule rule(int on_offer) {
    return schedule_.rule(predictor_, double(rounds_) * slots_, on_offer);
  }

  // The gamma of swaps between slots. They teach nothing about the items, so they start out rare.
  // The position weights rest on them, so they die out slowly.
  double firmness() {
    const GapRule plain = rule(1);
    return std::max<double>(least_firmness_, 4 * std::sqrt(plain.gamma)) / plain.most_scale;
  }

  void prepare(const Row& x) {
    const GapRule rivals = rule(count_offered(x.available(), n_actions()));
    lottery_.prepare(predicted(x, true), x.available(), n_actions(), rivals, firmness(), min_prob_);
  }

  void draw(const Row& x, std::int64_t* actions, double* probs) {
    prepare(x);
    lottery_.draw(random_, drawn_.data());
    for (int place = 0; place < slots_; ++place) {
      const int slot = positions_.order()[place];
      actions[slot] = drawn_[place];
      probs[slot] = lottery_.chance(place, drawn_[place]);
    }
    pay_for(actions);
    for (int slot = 0; slot < slots_; ++slot) actions[slot] = callers_action(actions[slot]);
  }

  void write_probabilities(const Row& x, double* out, std::int64_t stride) {
    prepare(x);
    for (int place = 0; place < slots_; ++place) {
      double* chances = out + positions_.order()[place] * stride;
      lottery_.chances(place, chances);
      spread_over_all(chances);
    }
  }

  void write_best(const Row& x, std::int64_t* actions) {
    const int* best = lottery_.rank(predicted(x, false).scores, x.available(), n_actions());
    for (int place = 0; place < slots_; ++place) {
      actions[positions_.order()[place]] = callers_action(best[place]);
    }
  }

  void write_scores(const Row& x, double* out) {
    if (has_action_features()) predictor_.resize(n_actions());
    write_rewards(predictor_, x, settings(), out);
  }

  // Learning

  bool has_action_features() const { return settings().shape.n_action_features; }

  // The row of one candidate, which spares a check of all the others.
  const Row& read_alone(Context x, std::int64_t action) {
    x.action_features = Candidates::of(x).from(action);
    x.n_candidates = 1;
    x.available = nullptr, x.offered = nullptr;
    return read_played(x, 0);
  }

  // `row` is what reading `x` last gave.
  void teach(const Context& x, const Row& row, const Page& page, double weight) {
    const bool shared = has_action_features();
    if (shared) predictor_.resize(1);
    const float* rewards = shared ? nullptr : predictor_.predict(row).rewards;
    for (int j = 0; j < slots_; ++j) {
      const std::int64_t action = page.actions[j];
      const float predicted =
          shared ? predictor_.predict(read_alone(x, action)).rewards[0] : rewards[action];
      shown_[j] = {unit_reward(page.rewards[j]), predicted >= 0 ? predicted : 0,
                   page.probs ? page.probs[j] : 1};
    }
    positions_.learn(shown_.data(), weight, firmness());
    ++rounds_;
    for (int j = 0; j < slots_; ++j) {
      if (std::isnan(shown_[j].reward)) continue;
      const Lesson lesson = positions_.lesson(j, shown_[j]);
      predictor_.learn(shared ? read_alone(x, page.actions[j]) : row, shared ? 0 : page.actions[j],
                       lesson.reward, lesson.weight * weight);
    }
    positions_.review(rounds_, predictor_.confidence().width);
  }

  // The runtime's questions

  void serialize_rule(Archive& archive) override {
    archive.part("model", predictor_);
    archive.part("positions", positions_);
  }

  void follow(const Runtime& original) override {
    positions_.follow(static_cast<const Ranker&>(original).positions_);
  }

  int picks() const override { return slots_; }
  bool accepts_weights() const override { return true; }
  bool forgets() const override { return predictor_.half_life().forgets(); }
  bool accepts_available() const override { return true; }
  bool changes_catalogue() const override { return true; }
  void check_action_count(std::int64_t count) const override { check_floor(min_prob_, count); }
  void reserve_actions(std::int64_t count) override { lottery_.reserve(count); }
  void on_resize() override { predictor_.resize(n_actions()); }

  int slots_;
  double min_prob_, least_firmness_;
  Predictor predictor_;
  GapSchedule schedule_;
  Lottery lottery_;
  Positions positions_;
  std::vector<int> drawn_;
  std::vector<Shown> shown_;
};

}  // namespace fastcb::pages
