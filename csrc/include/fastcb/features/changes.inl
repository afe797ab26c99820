// Kernels of Changes. Rows are padded.

// Returns whether a column's wait has run out. Such a column keeps its previous value.
inline bool count_changes(const double* x, double rows, ChangeTable& table) {
  double *const previous = table[ChangeTable::kPrevious], *const waits = table[ChangeTable::kWait];
  Longs due{};
  for (std::size_t j = 0, size = table.width(); j < size; j += kLanes<double>) {
    const Doubles raw = load(x + j), before = load(previous + j);
    const Longs changed = (raw != before) & (raw == raw);
    const Doubles wait = load(waits + j) - (Doubles)(changed & (Longs)splat<Doubles>(rows));
    due |= wait < 0;
    store(waits + j, wait);
    store(previous + j, (changed & (wait >= 0)) ? raw : before);
  }
  return any_lane(due);
}

// For the columns whose wait has run out.
template <class Start>
[[gnu::noinline]] bool take_changes(const double* x, double memory, ChangeTable& table,
                                    Start start) {
  using T = ChangeTable;
  constexpr double kDown = (1 / T::kRate - 1) / 2;  // makes the nearest wait the one below
  Longs young{};
  for (std::size_t j = 0; j < table.width(); j += kLanes<double>) {
    const auto at = [&](std::size_t row) { return table[row] + j; };
    const Doubles raw = load(x + j);
    const Longs unstarted =
        (load(at(T::kChanges)) == 0) & (raw == raw) & lanes_below<Longs>(table.width() - j);
    for_each_lane(unstarted, [&](std::size_t i) {
      at(T::kPrevious)[i] = x[j + i], at(T::kChanges)[i] = 1, at(T::kWait)[i] = 0;
      start(j + i);
    });
    const Doubles wait = load(at(T::kWait));
    if (!any_lane(wait < 0)) continue;

    const Longs due = wait < 0;
    const Doubles previous = load(at(T::kPrevious)), taken = load(at(T::kTaken));
    for_each_lane(due, [&](std::size_t i) {
      const std::size_t pair = 2 * static_cast<std::int64_t>(at(T::kTaken)[i]) % Sample::kMost;
      at(T::kSample + pair)[i] = previous[i], at(T::kSample + pair + 1)[i] = x[j + i];
    });
    const Doubles changes = load(at(T::kChanges)), one = due ? splat<Doubles>(1) : Doubles{};
    const Doubles next = one * nearest(T::kRate * (min(changes, splat<Doubles>(memory)) - kDown));
    store(at(T::kWait), max(wait, max(next, Doubles{})));
    store(at(T::kChanges), changes + next + one);
    store(at(T::kTaken), taken + one);
    store(at(T::kUnread), load(at(T::kUnread)) + one);
    store(at(T::kPrevious), due ? raw : previous);
    young |= due & (taken < 2);
  }
  return any_lane(young);
}

struct Ranges {
  Doubles first, last, least, greatest, third_least, third_greatest;

  [[gnu::always_inline]] Range operator[](std::size_t i) const {
    return {first[i], last[i], least[i], greatest[i], third_least[i], third_greatest[i]};
  }
};

// For a vector of columns. A sort would take many times as long, in mispredicted branches.
inline void find_ranges(const ChangeTable& table, std::size_t j, Ranges& out) {
  constexpr std::size_t kMostTrimmed = Sample::kMost / 8;
  const Doubles pairs = max(load(table[ChangeTable::kTaken] + j), splat<Doubles>(1));
  const Doubles huge = splat<Doubles>(HUGE_VAL);
  Doubles least[kMostTrimmed + 1], greatest[kMostTrimmed + 1];
  for (std::size_t k = 0; k <= kMostTrimmed; ++k) least[k] = huge, greatest[k] = -huge;
  const std::size_t count = std::min<double>(2 * max_lane(pairs), Sample::kMost);
  for (std::size_t i = 0; i < count; ++i) {
    const Doubles value = load(table[ChangeTable::kSample + i] + j);
    const Longs held = pairs > double(i / 2);
    Doubles low = held ? value : huge, high = held ? value : -huge;
    for (std::size_t k = 0; k <= kMostTrimmed; ++k) {
      const Doubles lower = min(least[k], low), higher = max(greatest[k], high);
      low = max(least[k], low), high = min(greatest[k], high);
      least[k] = lower, greatest[k] = higher;
    }
  }
  out = {least[0], greatest[0], least[0], greatest[0], least[2], greatest[2]};
  for (std::size_t k = 1; k <= kMostTrimmed; ++k) {
    out.first = pairs >= 4.0 * k ? least[k] : out.first;
    out.last = pairs >= 4.0 * k ? greatest[k] : out.last;
  }
}

inline Range range_of(const ChangeTable& table, std::size_t j) {
  Ranges ranges;
  find_ranges(table, j - j % kLanes<double>, ranges);
  return ranges[j % kLanes<double>];
}

// A sample is renewed by six changes, or while it is young by a third of those taken.
template <class Read>
void for_each_renewed(ChangeTable& table, Read read) {
  for (std::size_t j = 0; j < table.width(); j += kLanes<double>) {
    double* const unread = table[ChangeTable::kUnread] + j;
    const Doubles enough = min(load(table[ChangeTable::kTaken] + j), splat<Doubles>(18));
    const Longs renewed = (3 * load(unread) >= enough) & (load(unread) > 0);
    if (!any_lane(renewed)) continue;
    store(unread, renewed ? Doubles{} : load(unread));
    Ranges ranges;
    find_ranges(table, j, ranges);
    for_each_lane(renewed, [&](std::size_t i) { read(j + i, ranges[i]); });
  }
}
