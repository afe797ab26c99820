// Rounds that offer only some actions. `offered` has a flag for each, or is null for all of them.
//
// A policy that ranks the actions plays its best on offer. Any other is taken to play uniformly
// among those on offer whenever its own is not. Either way it is a fixed rule on the pair of
// context and offer, so the guarantees hold as they stand.
#pragma once

#include <algorithm>
#include <cstdint>

#include "fastcb/base/archive.hpp"
#include "fastcb/base/random.hpp"

namespace fastcb {

struct Choice {
  int action;
  double prob;
};

using Offer = const std::uint8_t*;

inline bool is_offered(Offer offered, int action) { return !offered || offered[action]; }

inline int count_offered(Offer offered, int n_actions) {
  return offered ? std::count(offered, offered + n_actions, 1) : n_actions;
}

// Counting from 0.
inline int nth_offered(Offer offered, int n) {
  if (!offered) return n;
  int action = 0;
  while ((n -= offered[action]) >= 0) ++action;
  return action;
}

// Gives each action on offer the probability `each`, and the others 0.
inline void fill_offered(Offer offered, int n_actions, double each, double* p) {
  std::fill_n(p, n_actions, each);
  for (int a = 0; offered && a < n_actions; ++a) p[a] *= offered[a];
}

inline void fill_uniform(Offer offered, int n_actions, double* p) {
  fill_offered(offered, n_actions, 1.0 / count_offered(offered, n_actions), p);
}

inline Choice draw_uniform(Offer offered, int n_actions, Random& random) {
  const int count = count_offered(offered, n_actions);
  return {nth_offered(offered, random.below(count)), 1.0 / count};
}

// Shares the mass of the actions not on offer evenly among the others.
inline void move_mass_to_offer(Offer offered, int n_actions, double* mass) {
  if (!offered) return;
  double stray = 0;
  for (int a = 0; a < n_actions; ++a) stray += offered[a] ? 0 : mass[a];
  stray /= count_offered(offered, n_actions);
  for (int a = 0; a < n_actions; ++a) mass[a] = offered[a] ? mass[a] + stray : 0;
}

// The offer in each row of a history. It takes no memory until one leaves an action out.
class OfferHistory {
 public:
  explicit OfferHistory(int n_actions) : n_actions_(n_actions), flags_(n_actions + 1) {}

  bool empty() const { return flags_.rows() == 0; }

  // Null for a row that offered every action.
  Offer operator[](std::size_t row) const {
    return row < flags_.rows() && flags_[row][n_actions_] ? flags_[row] : nullptr;
  }

  bool matches(std::size_t row, Offer offered) const {
    const Offer kept = (*this)[row];
    if (!restricts(offered)) return !kept;
    return kept && std::equal(kept, kept + n_actions_, offered);
  }

  // After this, `append` cannot run out of memory.
  void reserve(std::size_t row, Offer offered) {
    if (restricts(offered)) flags_.reserve(row + 1);
  }

  // `row` comes after all those before.
  void append(std::size_t row, Offer offered) {
    if (!restricts(offered)) return;
    const std::size_t known = flags_.rows();
    flags_.resize(row + 1);
    std::fill(flags_[known], flags_[row], 0);
    std::copy_n(offered, n_actions_, flags_[row]);
    flags_[row][n_actions_] = 1;
  }

  void serialize(Archive& archive, std::size_t rows) {
    archive.history("offers", flags_);
    archive.require(flags_.rows() <= rows, "offers", "has the wrong size");
  }

 private:
  bool restricts(Offer offered) const { return count_offered(offered, n_actions_) < n_actions_; }

  int n_actions_;
  History<std::uint8_t> flags_;  // one for each action, then whether the row left any out
};

}  // namespace fastcb
