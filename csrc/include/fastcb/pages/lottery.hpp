// A distribution over pages of distinct items, whose chance for each item in each slot is exact.
//
// Places are the slots from best to worst, and the leaders are the items with the highest scores.
// A page starts with each leader in its place, and then two things may happen:
//
// 1. A leader gives way to a rival. The rivals have FastCB's inverse-gap weights against the last
//    leader, which lie as arcs on a circle of length 1. Each place has a pointer into that circle,
//    evenly spaced from one random start. No arc is long enough to hold two pointers, so no rival
//    comes twice (systematic sampling; Madow, 1949). A place takes the rival that it points at with
//    a chance that falls with its own leader's lead over the last one.
// 2. Places trade their items, in a Fisher-Yates shuffle whose swaps are the rarer the more their
//    leaders differ. This is what tells a slot's worth from that of its usual item.
//
// The two are independent, so the chances of a page are the product of two small matrices. The cost
// is one pass over the items, and slots^3 / 2 steps.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>
#include <vector>

#include "fastcb/input/offers.hpp"
#include "fastcb/learners/inverse_gap.hpp"

namespace fastcb::pages {

class Lottery {
 public:
  explicit Lottery(int places)
      : places_(places),
        leaders_(places),
        leader_scores_(places),
        yields_(places),
        swaps_(places * places),
        moves_(places * places),
        kept_(places) {}

  void reserve(std::size_t items) {
    for (auto* each : {&ceilings_, &arcs_}) each->resize(std::max(each->size(), padded(items)));
  }

  // Returns the best items on offer, from the best down. There must be enough of them.
  const int* rank(const float* scores, Offer offered, int items) {
    float* best = leader_scores_.data();
    int found = 0;
    const auto insert = [&](int place, int item) {
      for (; place > 0 && scores[item] > best[place - 1]; --place) {
        best[place] = best[place - 1], leaders_[place] = leaders_[place - 1];
      }
      best[place] = scores[item], leaders_[place] = item;
    };
    int item = 0;
    for (; found < places_; ++item) {
      if (is_offered(offered, item)) insert(found++, item);
    }
    while ((item = next_above(best[places_ - 1], scores, item, items)) < items) {
      if (is_offered(offered, item)) insert(places_ - 1, item);
      ++item;
    }
    return leaders_.data();
  }

  // Sets the distribution. `rule` weighs the rivals, and `firmness` is the gamma of the swaps.
  // Every item on offer gets at least `floor` in every place.
  void prepare(Predictions predicted, Offer offered, int items, const GapRule& rule,
               double firmness, double floor) {
    offered_ = offered, items_ = items, on_offer_ = rule.on_offer;
    rank(predicted.scores, offered, items);
    const int rivals_tied = weigh_rivals(predicted, rule);
    const float* rewards = predicted.rewards;
    const double last = rewards[leaders_.back()];
    const double per_gap = rule.gamma / (rule.on_offer * rule.scale_at(last));
    for (int i = 0; i < places_; ++i) {
      yields_[i] = 1 / (1 + per_gap * gap(rewards[leaders_[i]], last));
    }
    weigh_swaps(rewards, firmness);
    // Where all items tie, so do all pages, which evaluating a whole page's reward counts on.
    const bool all_tie =
        rivals_tied + places_ == on_offer_ && leader_scores_.front() == leader_scores_.back();
    uniform_ = all_tie ? 1 : std::min(floor * on_offer_, 1.0);
  }

  // Writes the item of each place.
  void draw(Random& random, int* page) const {
    if (uniform_ > 0 && random.uniform() < uniform_) return draw_uniform_page(random, page);
    std::copy(leaders_.begin(), leaders_.end(), page);
    draw_rivals(random, page);
    for (int i = 0; i + 1 < places_; ++i) {
      std::swap(page[i], page[i + random.draw(&swaps_[i * places_ + i], places_ - i)]);
    }
  }

  // For an item on offer.
  double chance(int place, int item) const {
    const int rank = std::find(leaders_.begin(), leaders_.end(), item) - leaders_.begin();
    return with_floor(rank < places_ ? leader_chance(place, rank)
                                     : arcs_[item] * rival_factor(place));
  }

  // Writes the chance of every item.
  void chances(int place, double* p) const {
    const double factor = rival_factor(place);
    for (int a = 0; a < items_; ++a) {
      p[a] = is_offered(offered_, a) ? with_floor(arcs_[a] * factor) : 0;
    }
    for (int i = 0; i < places_; ++i) p[leaders_[i]] = with_floor(leader_chance(place, i));
  }

 private:
  static constexpr int kBlock = 16;  // arrays are padded to this

  // Never NaN, even from a damaged model.
  static double gap(double more, double less) { return more > less ? more - less : 0; }

  // The first item from `item` on whose score is above `bar`, or else at least `items`.
  static int next_above(float bar, const float* scores, int item, int items) {
    for (; item < items; ++item) {
      for (; item % kBlock == 0 && item + kBlock < items; item += kBlock) {
        int above = 0;
        for (int k = 0; k < kBlock; ++k) above += scores[item + k] > bar;
        if (above) break;
      }
      if (scores[item] > bar) break;
    }
    return item;
  }

  // Fills the arcs. Returns the number of rivals that tie with the last leader.
  int weigh_rivals(Predictions predicted, const GapRule& rule) {
    float* ceilings = ceilings_.data();
    write_ceilings(offered_, items_, ceilings);
    for (int i = 0; i + 1 < places_; ++i) ceilings[leaders_[i]] = -HUGE_VALF;
    const auto [ties, share] =
        FASTCB_KERNEL(weigh_gaps(predicted, ceilings, items_, rule, arcs_.data()));
    // What the other rivals leave is shared by all the leaders and those that tie with them.
    const int tied = ties.count - 1;
    const float arc = share * ties.count / (tied + places_);
    for (int a = 0; tied > 0 && a < items_; ++a) {
      if (ceilings[a] > 0 && !(predicted.scores[a] < leader_scores_.back())) arcs_[a] = arc;
    }
    arcs_[leaders_.back()] = 0;
    all_arcs_ = std::max(1 - share * ties.count, 0.0) + double{arc} * tied;
    return tied;
  }

  // In step i of the shuffle, place i swaps with place k >= i with the chance swaps[i][k]. The item
  // that began in place k ends in place i with the chance moves[i][k].
  void weigh_swaps(const float* rewards, double firmness) {
    const int size = places_;
    std::fill(moves_.begin(), moves_.end(), 0);
    for (int i = 0; i < size; ++i) moves_[i * size + i] = 1;
    for (int i = 0; i + 1 < size; ++i) {
      double* swaps = &swaps_[i * size];
      double left = 1;
      int ties = i + 1;  // the end of the run of leaders that tie with this one
      while (ties < size && leader_scores_[ties] == leader_scores_[i]) ++ties;
      for (int k = ties; k < size; ++k) {
        const double lead = gap(rewards[leaders_[i]], rewards[leaders_[k]]);
        left -= swaps[k] = 1 / (size - i + firmness * lead);
      }
      std::fill(swaps + i, swaps + ties, left / (ties - i));
      double* here = &moves_[i * size];
      std::copy_n(here, size, kept_.data());
      for (int k = i + 1; k < size; ++k) {
        double* there = &moves_[k * size];
        const double swap = swaps[k];
        // Until its own step, a place holds its first item or one from an earlier step's place.
        for (int origin = 0; origin <= i; ++origin) {
          const double traded = swap * (there[origin] - kept_[origin]);
          here[origin] += traded, there[origin] -= traded;
        }
        there[k] -= here[k] = swap * there[k];
      }
    }
  }

  double leader_chance(int place, int rank) const {
    return moves_[place * places_ + rank] * (1 - yields_[rank] * all_arcs_);
  }

  double rival_factor(int place) const {
    return std::inner_product(yields_.begin(), yields_.end(), &moves_[place * places_], 0.0);
  }

  double with_floor(double chance) const {
    return std::min(uniform_ / on_offer_ + (1 - uniform_) * chance, 1.0);
  }

  void draw_rivals(Random& random, int* page) const {
    const double start = random.uniform() * places_;
    const int first = start;
    int item = 0;
    double passed = 0;  // the arcs before `item`
    for (int i = 0; i < places_; ++i) {
      const double pointer = (start - first + i) / places_;
      if (!(pointer < all_arcs_)) return;
      const int place = (first + i) % places_;
      if (!(random.uniform() < yields_[place])) continue;
      for (; item < items_; passed += arcs_[item++]) {
        for (; item % kBlock == 0 && item + kBlock < items_; item += kBlock) {
          const double next = passed + block_sum(&arcs_[item]);
          if (next > pointer) break;
          passed = next;
        }
        if (passed + arcs_[item] > pointer) break;
      }
      if (item == items_) return;  // by rounding
      page[place] = item;
      passed += arcs_[item++];
    }
  }

  static double block_sum(const float* arcs) {
    double sums[4] = {};
    for (int k = 0; k < kBlock; k += 4) {
      for (int lane = 0; lane < 4; ++lane) sums[lane] += arcs[k + lane];
    }
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
  }

  void draw_uniform_page(Random& random, int* page) const {
    for (int i = 0; i < places_; ++i) {
      do page[i] = random.below(on_offer_);
      while (std::find(page, page + i, page[i]) != page + i);
    }
    for (int i = 0; i < places_; ++i) page[i] = nth_offered(offered_, page[i]);
  }

  int places_, items_ = 0, on_offer_ = 0;
  Offer offered_ = nullptr;
  std::vector<int> leaders_;
  std::vector<float> leader_scores_;
  std::vector<double> yields_;  // the chance that a place takes the rival that it points at
  std::vector<double> swaps_, moves_, kept_;
  Buffer<float> ceilings_, arcs_;
  double all_arcs_ = 0;
  double uniform_ = 0;  // the chance that the page is drawn uniformly instead
};

}  // namespace fastcb::pages
