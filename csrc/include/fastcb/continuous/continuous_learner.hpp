// A learner whose action is a number. Most rounds go to a Climber. A few go to a Scout, in the cell
// of the Terrain that may hide a higher peak, to which the climber jumps once that is proved.
// Others go to the cell where the Chart sees such a peak for this context alone. The rest are
// spread over the whole interval, as far as there is Doubt about this context's window. Each draws
// evenly, so the density is a sum of steps.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <utility>

#include "fastcb/continuous/chart.hpp"
#include "fastcb/continuous/doubt.hpp"
#include "fastcb/continuous/scout.hpp"
#include "fastcb/runtime/runtime.hpp"

namespace fastcb::continuous {

struct Draw {
  double action, density;
};

// A share of the draws, spread evenly from `start` to `end`.
struct Stretch {
  double start, end, share;
};

class ContinuousLearner final : public Runtime {
 public:
  struct Options {
    double low = 0, high = 1;
    double min_prob = 0;  // the least share of the draws that is spread over the whole interval
  };

  // Three models with one action, which the learner trains: of the best action, of the reward near
  // it, and of the reward elsewhere.
  using Models = std::array<std::shared_ptr<Model>, 3>;

  ContinuousLearner(const Settings& settings, const Models& models, const Options& options)
      : Runtime(without_actions(settings)),
        low_(options.low),
        high_(options.high),
        width_(high_ - low_),
        per_width_(1 / width_),
        min_prob_(in_range("min_prob", options.min_prob, 0.0, 1.0)),
        climber_(fitting(models, 0), fitting(models, 1)),
        doubt_(fitting(models, 2)),
        chart_(n_features(), climber_.half_life()) {
    if (!(width_ >= 1e-100 && width_ <= 1e100)) {
      refuse("low is ", low_, " and high is ", high_, "; pass finite bounds with low < high");
    }
    if (width_ < 1e-6 * std::fabs(low_)) {
      refuse("low is ", low_, " and high is ", high_, ", too close for their size to draw ",
             "between; subtract low from both");
    }
    share_out();
  }

  Draw choose(const Context& x) {
    const auto locked = lock();
    return draw(read(x));
  }

  // The density may be FCB_UNKNOWN_DENSITY.
  void update(const Context& x, double action, double reward, double density) {
    const auto locked = lock();
    const Row& row = read(x);
    check_feedback(action, reward, density);
    learn(row, action, reward, density);
  }

  double predict(const Context& x) {
    const auto locked = lock();
    return best_action(read(x));
  }

  // That of `choose`, which is 0 outside the interval.
  double density(const Context& x, double action) {
    const auto locked = lock();
    return density_at(read(x), action);
  }

  // The predicted reward.
  double scores(const Context& x, double action) {
    const auto locked = lock();
    return score_at(read(x), action);
  }

  static constexpr int kStretches = 5;

 private:
  friend class ContinuousBatch;

  // Until then the window is wide, and the climber finds more by itself.
  static constexpr double kFirstScouting = 150;
  // The least share of random play is this over the 2/3 power of the rounds.
  static constexpr double kSpread = 0.125;
  // A jump leaves a narrow window, so even a cell within a wide one may be worth it.
  static constexpr double kJumpRadius = 2.0 / Terrain::kCells, kWidestCamp = 2 * kJumpRadius;
  // The chart searches in this share of the rounds, over their root. It also learns from the first
  // windows, which are wide.
  static constexpr double kSearch = 0.3, kMostSearch = 0.25, kFirstCharted = 100;
  // Noise multiplies that share by at most this. Where it dwarfs the gap, as with rare clicks, a
  // search that could tell the cells apart would take most of the rounds.
  static constexpr double kMostLooks = 3;
  // A cell that is proved better draws its contexts' centres, slowly enough for others to stay.
  static constexpr double kChartPull = 4;
  static constexpr double kUniform = 1.001;  // a density, with room for rounding

  static Settings without_actions(Settings settings) {
    settings.shape = Shape(1, settings.shape.n_features);
    settings.shape.varying = true;
    return settings;
  }

  std::shared_ptr<Model> fitting(const Models& models, int index) const {
    const auto& model = models[index];
    if (!model || std::count(models.begin(), models.end(), model) > 1 ||
        model->shape().n_actions != 1 || model->shape().n_features != n_features() ||
        model->shape().n_action_features) {
      refuse("model does not fit the learner; build three, each with one action and its features");
    }
    return model;
  }

  bool accepts_weights() const override { return true; }
  bool forgets() const override { return climber_.half_life().forgets(); }
  const char* reason_against_available() const override { return "they are an interval"; }

  void check_action(double action) const {
    if (!(action >= low_ && action <= high_)) {
      refuse("action is ", action, ", outside the interval from low=", low_, " to high=", high_,
             "; pass one within it, or build the learner with a wider interval");
    }
  }

  void check_feedback(double action, double reward, double density) const {
    check_action(action);
    check_reward(reward);
    if (!(density > 0 && density < HUGE_VAL)) {
      refuse("density is ", density, "; pass the positive density that choose returned");
    }
  }

  double to_unit(double action) const { return (action - low_) / width_; }
  double from_unit(double place) const { return std::min(low_ + width_ * place, high_); }

  // The terrain moves with the centre.
  double in_terrain(double place, double center) const {
    return place - center + climber_.usual_center();
  }

  Chart::Rival rival_at(const Row& x, const Outlook& here) {
    return chart_.rival(x, here.window(), climber_.top(here));
  }

  // The chart's share of a context's rounds, short of a claim. It grows with the rounds that it
  // takes to tell a cell from the window: the variance of their difference over the gap squared.
  [[gnu::always_inline]] double search_at(const Outlook& here, double gap) const {
    const double variance = 2 * climber_.noise();
    double search = search_;
    if (variance > gap * gap) search *= variance / std::max(gap * gap, variance / kMostLooks);
    if (climber_.is_strange(here)) search *= climber_.strangeness(here);
    return std::min(search, kMostSearch);
  }

  // The draws on the unit scale: the window, everywhere, the scouted cell, which may wrap, and the
  // chart's. That lies outside the window, and may be left nowhere if only the window matters.
  [[gnu::always_inline]] std::array<Stretch, kStretches> stretches(const Row& x,
                                                                   bool only_window = false) {
    const Outlook here = climber_.outlook(x);
    const double center = here.center, gap = doubt_.gap(x, here), search = search_at(here, gap);
    const double spread = std::max(least_spread_, doubt_.share(here, gap));
    const Window window = here.window();
    const Chart::Rival rival =
        only_window && !chart_.is_awake() ? Chart::Rival{} : rival_at(x, here);
    const double aimed = (1 - spread) * (1 - scouting_);
    const double charted = aimed * chart_.share(window, rival, search);
    std::array<Stretch, kStretches> all{
        {{window.start, window.end, aimed - charted}, {0, 1, spread}, {}, {}, {}}};
    if (rival.cell != Chart::kNowhere) all[4] = {rival.span().start, rival.span().end, charted};
    if (scouting_ > 0) {
      constexpr double kCell = 1.0 / Terrain::kCells;
      const double start = Terrain::wrapped(scout_.cell() * kCell - in_terrain(0, center));
      const double end = std::min(start + kCell, 1.0), over = std::max(start + kCell - 1, 0.0);
      const double height = (1 - spread) * scouting_ / kCell;
      all[2] = {start, end, height * (end - start)};
      all[3] = {0, over, height * over};
    }
    return all;
  }

  [[gnu::always_inline]] double density_among(const std::array<Stretch, kStretches>& all,
                                              double action) const {
    const double place = to_unit(action);
    double total = 0;
#pragma GCC unroll 5
    for (const auto& [start, end, share] : all) {
      if (share > 0 && place >= start && place <= end) total += share / (end - start);
    }
    return total * per_width_;
  }

  double density_at(const Row& x, double action) {
    if (action != action) refuse("action is nan; pass a number");
    return density_among(stretches(x), action);
  }

  [[gnu::always_inline]] Draw draw(const Row& x) {
    const auto all = stretches(x, /*only_window=*/true);
    const double left = random_.uniform();
    return __builtin_expect(left < all[0].share, 1) ? draw_from(all, 0) : draw_afar(x, left);
  }

  [[gnu::noinline]] Draw draw_afar(const Row& x, double left) {
    const auto all = stretches(x);
    double shares[kStretches];
    for (int i = 0; i < kStretches; ++i) shares[i] = all[i].share;
    return draw_from(all, Random::locate(left, shares, kStretches));
  }

  [[gnu::always_inline]] Draw draw_from(const std::array<Stretch, kStretches>& all, int index) {
    const Stretch& chosen = all[index];
    const double action = from_unit(chosen.start + random_.uniform() * (chosen.end - chosen.start));
    return {action, density_among(all, action)};
  }

  // The cell that is proved to beat this context's window, until its centre has got there.
  Chart::Rival better_cell(const Row& x) {
    if (!chart_.is_proved()) return {};
    const Chart::Rival rival = rival_at(x, climber_.outlook(x));
    return chart_.prefers(rival) ? rival : Chart::Rival{};
  }

  double best_action(const Row& x) {
    const Chart::Rival better = better_cell(x);
    return from_unit(better.claims() ? better.middle() : climber_.center(x));
  }

  double score_at(const Row& x, double action) {
    check_action(action);
    const Outlook here = climber_.outlook(x);
    const double place = in_terrain(to_unit(action), here.center);
    double unit = rounds_ ? terrain_.height_at(place) + climber_.advantage(here) : 0.5;
    if (const auto better = better_cell(x); better.holds(to_unit(action))) unit = better.reward;
    const double low = settings().reward_low, high = settings().reward_high;
    return std::clamp(low + (high - low) * unit, low, high);
  }

  [[gnu::always_inline]] void learn(const Row& x, double action, double reward, double density,
                                    double weight = 1) {
    const double known = density == FCB_UNKNOWN_DENSITY ? 0 : density * width_;
    const Trial trial{to_unit(action), unit_reward(reward), known, weight};
    const Outlook here = climber_.outlook(x);
    const double height = trial.reward - climber_.advantage(here);
    const int cell = Terrain::cell_of(in_terrain(trial.action, here.center));
    const bool near = std::fabs(trial.action - here.center) <= here.radius;
    const bool scouted = cell == scout_.cell();
    if (scouted && is_fair(trial, scout_, near ? 1 / here.window().width() : 0)) {
      scout_.add(height - climber_.usual_top(), climber_.noise(), weight);
    }
    if (near) {
      if (chart_.is_awake() && rival_at(x, here).claims()) {
        chart_.judge(/*in_cell=*/false, trial.reward - here.baseline, weight);
      }
      if (rounds_ < kFirstCharted) chart_.learn(x, trial);
      climber_.learn(x, here, trial);
      terrain_.add(cell, height, weight);
    } else {
      // The chart picks the contexts that suit a cell, so its rounds speak for no others.
      const bool charted = teach_chart(x, here, trial);
      if (scouted ? is_fair(trial, scout_) : !charted && is_fair(trial, Scout())) {
        terrain_.add_distant(cell, height, weight);
      }
      if (!scouted && !charted && trial.density <= kUniform) doubt_.learn(x, here, trial, climber_);
    }
    // Reviews come each time that the rounds grow by an eighth, and at least every 256.
    const double since = ++rounds_ - reviewed_at_;
    if (since >= 256 || 8 * since > reviewed_at_) {
      review();
    } else if (scouted) {
      direct_scout(false);
    }
  }

  // The action lies outside the window. Returns whether it is in the chart's own cell.
  [[gnu::noinline]] bool teach_chart(const Row& x, const Outlook& here, const Trial& trial) {
    const Chart::Rival rival = rival_at(x, here);
    const bool charted = rival.holds(trial.action);
    if (charted && chart_.prefers(rival)) {
      climber_.aim(x, here.center + kChartPull * (trial.action - here.center), trial.weight);
    }
    if (charted && rival.claims()) {
      chart_.judge(/*in_cell=*/true, trial.reward - here.baseline, trial.weight);
    }
    chart_.learn(x, trial);
    return charted;
  }

  // A logger that aimed much more narrowly than this scout, and a window of this density, would
  // have picked the contexts that suit the cell.
  bool is_fair(const Trial& trial, const Scout& scout, double window = 0) const {
    return trial.density <= 1 + 2 * (Terrain::kCells * scout.share(remembered_rounds()) + window);
  }

  [[gnu::noinline]] void review() {
    const double before = std::exchange(reviewed_at_, rounds_);
    // The centres improve, so what was seen around the old ones loses its worth.
    const double aged = (before + 1) / (rounds_ + 1.0);
    const double kept = aged * climber_.half_life().kept_after(rounds_ - before);
    terrain_.fade(kept), chart_.fade(kept);
    climber_.review();
    direct_scout(true);
  }

  Terrain::Camp camp() const {
    return {climber_.usual_center(), std::min(climber_.radius(), kWidestCamp), climber_.usual_top(),
            climber_.noise()};
  }

  // The scout stays in a cell for as long as that promises a proof.
  [[gnu::noinline]] void direct_scout(bool must_survey) {
    const int cell = scout_.cell();
    if (scout_.is_proved() && !camp().holds(cell)) {
      climber_.jump(Terrain::middle(cell), kJumpRadius, camp().reward + scout_.mean_gain());
    }
    const bool stays = scout_.is_promising(remembered_rounds()) && !camp().holds(cell);
    if (must_survey || !stays) {
      const int hopeful = terrain_.survey(camp(), remembered_rounds());
      if (!stays) scout_ = Scout(rounds_ > kFirstScouting ? hopeful : Terrain::kNowhere);
    }
    share_out();
  }

  double remembered_rounds() const { return climber_.half_life().remembered(reviewed_at_ + 1); }

  void share_out() {
    const double rounds = remembered_rounds();
    scouting_ = scout_.cell() == Terrain::kNowhere ? 0 : scout_.share(rounds);
    search_ = reviewed_at_ < kFirstScouting ? 0 : kSearch / std::sqrt(rounds);
    least_spread_ = std::max(min_prob_, kSpread / std::cbrt(rounds * rounds));
  }

  void serialize_rule(Archive& archive) override {
    archive.part("climber", climber_);
    archive.part("doubt", doubt_);
    archive.part("chart", chart_);
    archive.part("terrain", terrain_);
    archive.part("scout", scout_);
    archive.value("reviewed_at", reviewed_at_, 0, rounds_);
    share_out();
  }

  double low_, high_, width_, per_width_, min_prob_;
  Climber climber_;
  Doubt doubt_;
  Chart chart_;
  Terrain terrain_;
  Scout scout_;
  std::int64_t reviewed_at_ = 0;
  double scouting_ = 0, search_ = 0, least_spread_ = 0;
};

}  // namespace fastcb::continuous
