// Works out what is on offer in a round: from the caller's mask or list and candidates, which it
// checks, and from the actions that have been retired.
//
// A round that offers few of many actions may be narrowed to those, and then costs nothing for the
// others. Whether it is depends only on what is on offer, and not on the form in which that came.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

#include "fastcb/base/archive.hpp"
#include "fastcb/base/shape.hpp"
#include "fastcb/input/context.hpp"
#include "fastcb/input/indices.hpp"

namespace fastcb {

class Catalogue {
 public:
  explicit Catalogue(const Shape& shape)
      : width_(shape.n_action_features), varying_(shape.varying) {}

  void allow_shortlists() { narrows_ = !width_; }

  static void offer_all(Row& row) { row.available_ = nullptr, row.shortlist_.size = 0; }

  // For a choice. `n_actions` is the learner's count so far.
  void offer(const Context& x, int n_actions, Row& row) {
    check_candidates(x);
    const int count = count_in(x, n_actions);
    row.candidates_ = Candidates::of(x, ++stamp_);
    offer_all(row);
    if (narrows_ && is_short_list(x, count)) {
      read_list(x, count);
      drop_retired();
    } else {
      if (!(row.available_ = read_mask(x, count))) return;
      if (!list_from_mask(count)) return;
    }
    if (list_.empty()) {
      refuse("available offers no action", retired_.empty() ? "" : " that is not retired",
             "; offer at least one");
    }
    mask_.assign(padded(list_.size()), 0);
    std::fill_n(mask_.begin(), list_.size(), 1);
    row.available_ = mask_.data();
    row.shortlist_ = {list_.data(), static_cast<int>(list_.size())};
  }

  // For an update, which needs no candidate but the chosen one.
  [[gnu::noinline]] void offer_played(const Context& x, std::int64_t action, int n_actions,
                                      Row& row) {
    check_candidates(x);
    const bool alone = x.action_features && x.n_candidates == 1;
    const int count = !alone ? count_in(x, n_actions) : varying_ ? most_in(x) : n_actions;
    in_range("action", action, 0, count - 1);
    offer_all(row);
    // These rules learn without the offer, so it need only be checked.
    const bool unused = narrows_ || width_;
    if (unused && is_short_list(x, count)) {
      read_list(x, count);
    } else if (!unused || has_offer(x)) {
      row.available_ = read_mask(x, count);
    }
    if (leaves_out(x, action)) {
      refuse("action is ", action, ", which available does not offer; pass the same available ",
             "as when the action was chosen");
    }
    // A reward may come after its action was retired.
    if (row.available_) mask_[action] = 1;
    row.candidates_ = Candidates::of(x);
    keep_chosen(alone ? 0 : action, row);
  }

  // Turns a row that was read for a choice into the one for its update.
  void keep_chosen(int action, Row& row) {
    if (narrows_) offer_all(row);
    if (!width_) return;
    Candidates& candidates = row.candidates_;
    candidates.rows = candidates.from(action);
    candidates.stamp = ++stamp_;
    row.available_ = nullptr;
  }

  void retire(int action, int n_actions) {
    const auto place = std::lower_bound(retired_.begin(), retired_.end(), action);
    if (place != retired_.end() && *place == action) return;
    if (static_cast<int>(retired_.size()) + 1 == n_actions) {
      refuse("action is ", action, ", the last one that is not retired; add another first");
    }
    retired_.insert(place, action);
  }

  void follow(const Catalogue& original) { retired_ = original.retired_; }

  // In rising order.
  const std::vector<int>& retired() const { return retired_; }

  void serialize(Archive& archive, int n_actions) {
    archive.vector("retired", retired_);
    int previous = -1;
    for (const int action : retired_) {
      archive.require(previous < action && action < n_actions, "retired", "is out of order");
      previous = action;
    }
    archive.require(static_cast<int>(retired_.size()) < n_actions, "retired", "leaves no action");
  }

 private:
  // One action scored alone costs up to this many of those that are scored together.
  static constexpr int kCostAlone = 8;

  void check_candidates(const Context& x) const {
    if (!width_) {
      if (!x.action_features) return;
      refuse("action_features was given, but this learner takes none; build a learner over a ",
             "model with n_action_features=", x.n_action_features);
    }
    if (!x.action_features) {
      refuse("action_features is missing, but the learner has n_action_features=", width_,
             "; pass a row for each candidate");
    }
    if (x.n_action_features != width_) {
      refuse("action_features has ", x.n_action_features, " columns, but the learner has ",
             "n_action_features=", width_, "; pass one value for each feature");
    }
    in_range("the number of rows in action_features", x.n_candidates, std::int64_t{1},
             kMaxCandidates);
    if (x.action_dtype == FCB_SPARSE_ROW) return check_sparse_candidates(x);
    const std::int64_t size = x.n_candidates * width_;
    if (all_features(x.action_features, x.action_dtype, size)) return;
    with_typed(x.action_features, x.action_dtype, [&](const auto* values) {
      for (std::int64_t i = 0; i < size; ++i) check_value(i / width_, i % width_, values[i]);
    });
  }

  void check_sparse_candidates(const Context& x) const {
    for (std::int64_t i = 0; i < x.n_candidates; ++i) {
      const fcb_sparse_row& row = static_cast<const fcb_sparse_row*>(x.action_features)[i];
      if (row.size < 0 || (row.size && !(row.values && row.indices))) {
        refuse("action_features[", i, "] has size ", row.size,
               "; point it at that many values and indices");
      }
      std::int32_t last = -1;
      for (std::int64_t j = 0; j < row.size; ++j) {
        if (row.indices[j] <= last || row.indices[j] >= width_) {
          refuse("action_features[", i, "] has the column ", row.indices[j],
                 "; pass columns that rise, from 0 to ", width_ - 1);
        }
        check_value(i, last = row.indices[j], row.values[j]);
      }
    }
  }

  static void check_value(std::int64_t row, std::int64_t column, double value) {
    if (is_feature(value)) return;
    refuse("action_features[", row, ", ", column, "] is ", value, "; features must be within +-",
           kMaxFeatureMagnitude, ", so rescale it, or pass NaN if it is missing");
  }

  int count_in(const Context& x, int n_actions) const {
    if (!x.action_features) return n_actions;
    if (!varying_ && x.n_candidates != n_actions) {
      refuse("action_features has ", x.n_candidates,
             " rows, but the learner has n_actions=", n_actions,
             "; pass a row for each, or build it with n_actions=None");
    }
    return x.n_candidates;
  }

  // Beside the chosen row alone, only a mask can tell how many candidates there were.
  static int most_in(const Context& x) {
    return x.available ? std::clamp(x.n_flags, std::int64_t{1}, kMaxCandidates) : kMaxCandidates;
  }

  // Null if every action is on offer, and otherwise 0 or 1 for each, padded.
  const std::uint8_t* read_mask(const Context& x, int count) {
    if (!has_offer(x) && retired_.empty()) return nullptr;
    if (x.available && x.offered) refuse("x has both available and offered; set only one");
    if (x.available && x.n_flags != count) {
      refuse("available is a mask of ", x.n_flags, " actions; pass one of ", count);
    }
    mask_.assign(padded(count), 0);
    std::uint8_t* mask = mask_.data();
    if (const std::uint8_t* flags = x.available) {
      for (int a = 0; a < count; ++a) mask[a] = flags[a] != 0;
    } else if (x.offered) {
      mask_of_indices(x.offered, x.n_offered, sizeof *x.offered, mask, count);
    } else {
      std::fill_n(mask, count, 1);
    }
    for (const int action : retired_) mask[action] = 0;
    return mask;
  }

  static bool is_short_list(const Context& x, int count) {
    return x.offered && !x.available && x.n_offered >= 0 && x.n_offered <= count / kCostAlone;
  }

  void read_list(const Context& x, int count) {
    list_.assign(x.offered, x.offered + x.n_offered);
    std::sort(list_.begin(), list_.end());
    const bool sound =
        list_.empty() || (list_.front() >= 0 && list_.back() < count &&
                          std::adjacent_find(list_.begin(), list_.end()) == list_.end());
    if (sound) return;
    read_mask(x, count);  // which names the fault
    refuse("available changed during the call; pass a list that no other thread writes to");
  }

  void drop_retired() {
    if (retired_.empty()) return;
    const auto is_retired = [&](int action) {
      return std::binary_search(retired_.begin(), retired_.end(), action);
    };
    list_.erase(std::remove_if(list_.begin(), list_.end(), is_retired), list_.end());
  }

  // Returns false if the mask offers too many for a shortlist.
  bool list_from_mask(int count) {
    const std::size_t most = narrows_ ? count / kCostAlone : 0;
    const std::uint8_t *const first = mask_.data(), *at = first;
    list_.clear();
    while ((at = static_cast<const std::uint8_t*>(std::memchr(at, 1, first + count - at)))) {
      if (list_.size() == most) return false;
      list_.push_back(at++ - first);
    }
    return true;
  }

  int width_;
  bool varying_;
  bool narrows_ = false;
  std::vector<int> retired_;
  Buffer<std::uint8_t> mask_;
  std::vector<std::int64_t> list_;
  std::uint64_t stamp_ = 0;
};

}  // namespace fastcb
