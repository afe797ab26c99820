// Codes, such as -999, that stand for a gap in a column of numbers.
//
// A measurement does not come back again and again to a value that lies apart from all its others.
// A value that does is a category, and is read as missing, which sets the column's flag.
// A true value loses nothing by that while it has the flag to itself. So only far ones share it.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <utility>
#include <vector>

#include "fastcb/features/suspects.hpp"

namespace fastcb {

class Codes {
 public:
  static constexpr std::size_t kMost = 4;  // in a column, with its suspects
  // Takes a code's place in a row that is observed. Its bits tell it from the caller's NaN.
  static constexpr double kMark = __builtin_nan("0xc0de");

  // Chosen rows leave out most of a column's values, so a code must then lie far from many of
  // theirs: a few favourites may be alike by chance.
  Codes(std::size_t size, bool chosen) : chosen_(chosen), last_clipped_(1, size) { reserve(size); }

  std::size_t size() const { return codes_.size(); }

  // In the order of their finding.
  std::vector<double> of(std::size_t j) const {
    std::vector<double> values;
    for (const Code& code : in_column(codes_, j)) values.push_back(code.value);
    return values;
  }

  bool is_code(std::size_t j, double value) const { return in_column(codes_, j).has(value); }

  // Calls `visit(j)` where the row holds a code.
  template <class Visit>
  [[gnu::always_inline]] void for_each_in(const double* x, Visit visit) const {
    for (const Code& code : codes_) {
      if (x[code.place] == code.value) visit(code.place);
    }
  }

  void reserve(std::size_t size) {
    last_clipped_.reserve(1, size);
    if (kMost * size > codes_.capacity()) codes_.reserve(2 * kMost * size);
    suspects_.reserve(codes_.capacity());
  }

  void insert(const Insertion& insertion) {
    last_clipped_.insert(insertion);
    for (Code& code : codes_) code.place = insertion.places[code.place];
    for (Code& code : suspects_) code.place = insertion.places[code.place];
  }

  // A rare code shows beyond the clip, where the column has just changed to `value`.
  void search_beyond_clip(std::size_t j, double value, Sample sample) {
    const bool again = std::exchange(last_clipped_[0][j], value) == value;
    if (again && !is_listed(j, value)) search(j, sample, value);
  }

  // A frequent one would widen the clip, and shows in the sample that the clip comes from.
  void search_sample(std::size_t j, Sample sample, Range range) {
    bool due = Bulk::may_leave_out(sample, range);
    for (const Code& code : in_column(codes_, j))
      due |= code.value > range.first && code.value < range.last;
    if (due) search(j, sample, NAN);
  }

  // The caller's own NaN claims the flag too, and may begin after a code was found.
  void search_beside_gaps(const double* x, const Changes& changes) {
    for (std::size_t i = 0; i < codes_.size(); ++i) {  // a search may drop some
      const std::size_t j = codes_[i].place;
      if (x[j] != x[j] && std::memcmp(x + j, &kMark, sizeof kMark) != 0)
        search(j, changes.sample(j), NAN, /*gaps=*/true);
    }
  }

  // Returns whether the row has proved a suspect.
  [[gnu::always_inline]] bool observe(const double* x) { return !suspects_.empty() && weigh(x); }

  // Calls `found(Code)` for each new one.
  template <class Found>
  void review(const Changes& changes, Found found) {
    for (;;) {
      const auto proved =
          std::find_if(suspects_.begin(), suspects_.end(), std::mem_fn(&Suspect::is_proved));
      if (proved == suspects_.end()) return;
      const Code code = *proved;
      suspects_.erase(proved);
      codes_.insert(in_column(codes_, code.place).end(), code);
      found(code);
      // An earlier code may not be fit to share the flag.
      if (in_column(codes_, code.place).size() > 1)
        search(code.place, changes.sample(code.place), NAN);
    }
  }

  void serialize(Archive& archive) {
    serialize(archive, "coded", "codes", codes_);
    serialize(archive, "suspected", "suspects", suspects_);
    archive.members("ways", suspects_, &Suspect::way, -HUGE_VAL, HUGE_VAL);
    archive.members("evidence", suspects_, &Suspect::evidence, 0, HUGE_VAL);
    archive.members("per_stay", suspects_, &Suspect::per_stay, 0, 1);
    archive.members("present", suspects_, &Suspect::present, 0, 1);
    for (std::size_t j = 0; j < last_clipped_.width(); ++j)
      archive.require(count(j) <= kMost, "coded", "names a column too often");
    last_clipped_.serialize(archive, "last_clipped", 0, 1);
  }

 private:
  // A sample holds both ends of each change, so one visit may leave a value there twice.
  static constexpr std::size_t kFewestRepeats = 3, kLeastSample = 12;
  static constexpr double kAboveItems = Bulk::kFar * Bulk::kFar;

  template <class Entry>
  struct Span {
    using Iterator = typename std::vector<Entry>::const_iterator;

    Iterator begin() const { return ends.first; }
    Iterator end() const { return ends.second; }
    std::size_t size() const { return end() - begin(); }
    bool has(double value) const {
      return std::any_of(begin(), end(), [=](const Code& code) { return code.value == value; });
    }

    std::pair<Iterator, Iterator> ends;
  };

  template <class Entry>
  static Span<Entry> in_column(const std::vector<Entry>& list, std::size_t j) {
    const auto is_before = [](const Code& a, const Code& b) { return a.place < b.place; };
    return {std::equal_range(list.begin(), list.end(), Code{std::int32_t(j), 0}, is_before)};
  }

  template <class List, class Test>
  static void erase_if(List& list, Test test) {
    list.erase(std::remove_if(list.begin(), list.end(), test), list.end());
  }

  std::size_t count(std::size_t j) const {
    return in_column(codes_, j).size() + in_column(suspects_, j).size();
  }

  bool is_listed(std::size_t j, double value) const {
    return is_code(j, value) || in_column(suspects_, j).has(value);
  }

  // The `clipped` value is known to have come back, or is NaN.
  [[gnu::noinline]] void search(std::size_t j, Sample sample, double clipped, bool gaps = false) {
    if (sample.count < kLeastSample) return;
    std::array<double, Sample::kMost + 2 * kMost + 1> values, rivals;
    std::size_t n_rivals = 0;  // for the flag
    for (const Code& code : in_column(codes_, j)) rivals[n_rivals++] = code.value;
    for (const Code& code : in_column(suspects_, j)) rivals[n_rivals++] = code.value;
    double *const first = values.data(), *last = std::copy_n(rivals.data(), n_rivals, first);
    for (std::size_t i = 0; i < sample.count; ++i) *last++ = sample[i];
    if (clipped == clipped) *last++ = clipped;
    std::sort(first, last);
    last = std::unique(first, last);
    const auto recurs = [&](double value) {
      return !chosen_ &&
             (value == clipped || sample.repeats(value) >= kFewestRepeats || is_listed(j, value));
    };
    const Bulk bulk(first, last - first, recurs);
    // Codes may outnumber the tiers, but are then the less frequent.
    std::size_t within = 0;
    for (std::size_t i = 0; i < sample.count; ++i) within += bulk.way_from(sample[i]) == 0;
    if (bulk.has_tiers() && (chosen_ || 2 * within < sample.count)) return;

    const std::int32_t place = j;
    const auto is_alone = [&](double value) {
      return !gaps && bulk.is_like(value, rivals.data(), n_rivals);
    };
    const auto is_own = [&](const Code& code) {
      return code.place == place && (bulk.surrounds(code.value) ||
                                     (bulk.is_plausible(code.value) && !is_alone(code.value)));
    };
    if (n_rivals > 0) erase_if(codes_, is_own), erase_if(suspects_, is_own);
    last = std::remove_if(first, last, [&](double value) {
      // A catalogue's largest item recurs too, and has empty space below it.
      const double way = bulk.way_from(value);
      const bool item = chosen_ && way < 0 && -way < kAboveItems * bulk.span();
      return way == 0 || item || is_listed(j, value);
    });
    n_rivals = std::copy_if(first, last, rivals.data() + n_rivals, recurs) - rivals.data();
    std::for_each(first, last, [&](double value) {
      if (((bulk.is_far(value) && !bulk.has_tiers()) || is_alone(value)) && count(j) < kMost)
        suspects_.insert(in_column(suspects_, j).end(), Suspect({place, value}, bulk));
    });
  }

  [[gnu::noinline]] bool weigh(const double* x) {
    bool proved = false, cleared = false;
    for (Suspect& suspect : suspects_) {
      if (suspect.is_proved()) continue;
      const double value = x[suspect.place];
      if (suspect.observe(value) && !is_listed(suspect.place, value)) suspect.evidence = -1;
      proved |= suspect.is_proved(), cleared |= suspect.is_cleared();
    }
    if (cleared) erase_if(suspects_, [](const Suspect& suspect) { return suspect.is_cleared(); });
    return proved;
  }

  template <class Entry>
  void serialize(Archive& archive, const char* where, const char* what, std::vector<Entry>& list) {
    std::vector<std::int32_t> places;
    for (const Code& code : list) places.push_back(code.place);
    archive.vector(where, places);
    archive.require(std::is_sorted(places.begin(), places.end()), where, "is out of order");
    if (archive.loading()) list.resize(places.size());
    for (std::size_t i = 0; i < places.size() && archive.loading(); ++i) {
      archive.require(std::size_t(places[i]) < last_clipped_.width(), where, "is out of range");
      list[i].place = places[i];
    }
    archive.members<Entry, double>(what, list, &Code::value, -HUGE_VAL, HUGE_VAL);
  }

  bool chosen_;
  std::vector<Code> codes_;  // by rising place, as the suspects are
  std::vector<Suspect> suspects_;
  Table<double> last_clipped_;
};

}  // namespace fastcb
