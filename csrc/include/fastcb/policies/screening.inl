// Kernels that narrow a finite class down to the few policies that may be best. Arrays of policies
// can be read up to a multiple of kPolicyBlock.

using Levels = Vector<std::int16_t>;

// table[index], lane by lane, with each index taken modulo the width.
template <class V>
[[gnu::always_inline]] inline V look_up(V table, V index) {
#if defined(__clang__)
  // Clang has no shuffle by a variable, and does not find the instruction from the loop.
#if FASTCB_VECTOR_BYTES == 64
  if constexpr (kWidth<V> == 32)
    return (V)__builtin_ia32_permvarhi512((Levels)table, (Levels)index);
#elif FASTCB_VECTOR_BYTES == 32
  if constexpr (kWidth<V> == 8) return (V)__builtin_ia32_permvarsi256((Ints)table, (Ints)index);
#endif
  for (std::size_t i = 0; i < kWidth<V>; ++i) index[i] = table[index[i] & (kWidth<V> - 1)];
  return index;
#else
  return __builtin_shuffle(table, index);
#endif
}

// levels[actions[i]], from a table that fits in a vector of `Entry`s. Higher bits are ignored.
template <class Entry>
[[gnu::always_inline]] inline Levels levels_of(Vector<Entry> table, Vector<Action> actions) {
  const auto index = (Vector<Entry>)actions;
  if constexpr (sizeof(Entry) == sizeof(Action)) {
    return (Levels)look_up(table, index);
  } else {
    return (Levels)(look_up(table, index) | look_up(table << 16, index >> 16));
  }
}

// sums[i] = the total over the rows r of levels[r, the action of policy first + i in r], for a
// block of policies.
template <class Entry>
[[gnu::always_inline]] inline void sum_levels(const std::int16_t* levels, int n_actions,
                                              const PackedActions& packed, std::size_t first,
                                              std::int16_t* sums) {
  constexpr std::size_t lanes = kWidth<Levels>, vectors = kPolicyBlock / lanes;
  Levels running[vectors] = {};
  const Action* words = packed.words + first;
  for (std::size_t r = 0; r < packed.rows; r += kRowsPerWord, words += packed.stride) {
    for (int field = 0; field < kRowsPerWord; ++field, levels += n_actions) {
      const auto table = load_as<Vector<Entry>>(reinterpret_cast<const std::uint16_t*>(levels));
      for (std::size_t v = 0; v < vectors; ++v) {
        running[v] += levels_of<Entry>(table, load(words + v * lanes) >> field * kFieldBits);
      }
    }
  }
  for (std::size_t v = 0; v < vectors; ++v) store(sums + v * lanes, running[v]);
}

// The same with no look-up, by a comparison for each action.
[[gnu::always_inline]] inline void sum_matches(const std::int16_t* levels, int n_actions,
                                               const PackedActions& packed, std::size_t first,
                                               std::int16_t* sums) {
  constexpr std::size_t lanes = kWidth<Levels>, vectors = 4;
  for (std::size_t start = 0; start < kPolicyBlock; start += vectors * lanes) {
    Levels running[vectors] = {};
    for (std::size_t r = 0; r < packed.rows; ++r) {
      const PackedActions::Column column = packed[r];
      Levels actions[vectors];
      for (std::size_t v = 0; v < vectors; ++v) {
        const auto words = load(column.words + first + start + v * lanes);
        actions[v] = (Levels)(words >> column.shift & static_cast<Action>(column.mask));
      }
      for (std::int16_t a = 0; a < n_actions; ++a) {
        const Levels level = splat<Levels>(levels[r * n_actions + a]);
        for (std::size_t v = 0; v < vectors; ++v) running[v] += (actions[v] == a) & level;
      }
    }
    for (std::size_t v = 0; v < vectors; ++v) store(sums + start + v * lanes, running[v]);
  }
}

// The same for `count` policies, by the quickest means for this width and number of actions: the
// widest vectors look up 16 bits in one instruction, the middle ones 32, and the narrowest none.
[[gnu::always_inline]] inline void sum_block(const std::int16_t* levels, int n_actions,
                                             const PackedActions& packed, std::size_t first,
                                             std::size_t count, std::int16_t* sums) {
  constexpr int lanes = kWidth<Levels>;
  if (lanes == 16 && n_actions <= lanes / 2) {
    sum_levels<std::uint32_t>(levels, n_actions, packed, first, sums);
  } else if (lanes >= 16 && n_actions <= lanes) {
    sum_levels<std::uint16_t>(levels, n_actions, packed, first, sums);
  } else if (n_actions <= 2 * lanes && lanes == 8) {
    sum_matches(levels, n_actions, packed, first, sums);
  } else {
    std::fill_n(sums, kPolicyBlock, 0);
    for (std::size_t r = 0; r < packed.rows; ++r, levels += n_actions) {
      const PackedActions::Column column = packed[r];
      for (std::size_t i = 0; i < count; ++i) sums[i] += levels[column[first + i]];
    }
  }
}

// after[i] = before[i] + the total over the rows r of rewards[r, policy i's action in r], to within
// the error returned. Rewards are rounded to 16 bits, so that one instruction looks up a whole
// vector of policies. `rewards` has `cells` values, and is zero from the last row to the end of its
// word. `levels` is scratch, with room for a vector more.
inline double credit_roughly(const double* before, double* after, std::size_t size,
                             const PackedActions& packed, const double* rewards, std::size_t cells,
                             int n_actions, std::int16_t* levels) {
  const std::size_t rows = packed.rows;
  Doubles reach = splat<Doubles>(1e-300);
  for (std::size_t i = 0; i < cells; i += kLanes<double>) {
    reach = max(reach, max(load(rewards + i), -load(rewards + i)));
  }
  const double unit = max_lane(reach) * rows / 32000, scale = 1 / unit;
  for (std::size_t i = 0; i < cells; ++i) {
    // The offset makes truncation round to the nearest.
    levels[i] = static_cast<std::int32_t>(rewards[i] * scale + 32768.5) - 32768;
  }
  for (std::size_t first = 0; first < size; first += kPolicyBlock) {
    std::int16_t sums[kPolicyBlock];
    sum_block(levels, n_actions, packed, first, std::min(kPolicyBlock, size - first), sums);
    for (std::size_t i = 0; i < kPolicyBlock; i += kLanes<double>) {
      const auto widened = load_as<Vector<std::int64_t>>(sums + i);
      store(after + first + i,
            load(before + first + i) + unit * __builtin_convertvector(widened, Doubles));
    }
  }
  return unit * rows / 2;
}

[[gnu::always_inline]] inline Doubles top_of_four(const double* totals) {
  constexpr std::size_t lanes = kLanes<double>;
  return max(max(load(totals), load(totals + lanes)),
             max(load(totals + 2 * lanes), load(totals + 3 * lanes)));
}

// Lists, in order, the policies within `slack` of the largest total, and returns their number.
inline std::size_t list_near_top(const double* totals, std::size_t size, double slack,
                                 std::uint32_t* near) {
  constexpr std::size_t step = 4 * kLanes<double>;
  Doubles tops = load(totals);
  for (std::size_t i = 0; i < size; i += step) tops = max(tops, top_of_four(totals + i));
  const double top = max_lane(tops), least = top - slack - 1e-12 * std::fabs(top);
  std::size_t count = 0;
  for (std::size_t i = 0; i < size; i += step) {
    if (max_lane(top_of_four(totals + i)) < least) continue;
    for (std::size_t j = i; j < std::min(i + step, size); ++j) {
      near[count] = j;
      count += totals[j] >= least;
    }
  }
  return count;
}
