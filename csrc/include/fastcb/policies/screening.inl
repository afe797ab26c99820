// Kernels that narrow a finite class down to the few policies that may be best. Rewards are rounded
// to levels of 7 bits, so that one instruction looks up a vector of policies, and two rows add up
// within a byte. Arrays of policies can be read up to a multiple of kPolicyBlock.

using Bytes = Vector<std::uint8_t>;
using Words = Vector<std::uint16_t>;

// found[v] += table[index[v]], lane by lane, for indices below `size`, which is at most 16.
template <std::size_t N>
[[gnu::always_inline]] inline void add_look_ups(const std::uint8_t* table,
                                                [[maybe_unused]] int size, const Bytes (&index)[N],
                                                Bytes (&found)[N]) {
#if FASTCB_VECTOR_BYTES > 16
  // Compilers cannot be told of a shuffle that stays within each 16 bytes.
  Bytes repeated;
  const auto& sixteen = *reinterpret_cast<const std::uint8_t (*)[16]>(table);
#if FASTCB_VECTOR_BYTES == 64
  asm("vbroadcasti32x4 %1, %0" : "=v"(repeated) : "m"(sixteen));
#else
  asm("vbroadcasti128 %1, %0" : "=x"(repeated) : "m"(sixteen));
#endif
#pragma GCC unroll 8
  for (std::size_t v = 0; v < N; ++v) {
    Bytes entries;
    asm("vpshufb %2, %1, %0" : "=v"(entries) : "v"(repeated), "v"(index[v]));
    found[v] += entries;
  }
#else
  Bytes action = {};
  for (int a = 0; a < size; ++a, action += 1) {
    const Bytes entry = splat<Bytes>(table[a]);
#pragma GCC unroll 8
    for (std::size_t v = 0; v < N; ++v) found[v] += (Bytes)(index[v] == action) & entry;
  }
#endif
}

// The lanes of `even` and `odd` by turns, from the one at `From`.
template <std::size_t From, std::size_t... I>
[[gnu::always_inline]] inline Words interleave(Words even, Words odd, std::index_sequence<I...>) {
  return Words{(I % 2 ? odd : even)[From + I / 2]...};
}

// sums[i] = the total over the rows r of levels[r, the action of policy first + i in r], for a
// block of policies whose rows are paired.
[[gnu::always_inline]] inline void sum_pairs(const std::uint8_t* levels,
                                             const PackedActions& packed, std::size_t first,
                                             std::uint16_t* sums) {
  constexpr std::size_t lanes = kWidth<Bytes>, n = lanes > 16 ? 2 : 4;
  const int k = packed.n_actions;
  for (std::size_t start = 0; start < kPolicyBlock; start += n * lanes) {
    // A word holds two policies. Summing it whole, and its high byte apart, gives both.
    Words both[n] = {}, odd[n] = {};
    const std::uint8_t* pairs = packed.pairs_of(first) + start;
    for (std::size_t r = 0; r < packed.rows; r += 2, pairs += kPolicyBlock) {
      Bytes index[n], found[n] = {};
#pragma GCC unroll 8
      for (std::size_t v = 0; v < n; ++v) index[v] = load(pairs + v * lanes) & 15;
      add_look_ups(levels + r * k, k, index, found);
#pragma GCC unroll 8
      for (std::size_t v = 0; v < n; ++v) index[v] = load(pairs + v * lanes) >> 4;
      add_look_ups(levels + r * k + k, k, index, found);
#pragma GCC unroll 8
      for (std::size_t v = 0; v < n; ++v) {
        both[v] += (Words)found[v];
        odd[v] += (Words)found[v] >> 8;
      }
    }
#pragma GCC unroll 8
    for (std::size_t v = 0; v < n; ++v) {
      const Words even = both[v] - (odd[v] << 8);
      constexpr auto each = std::make_index_sequence<lanes / 2>();
      store(sums + start + v * lanes, interleave<0>(even, odd[v], each));
      store(sums + start + v * lanes + lanes / 2, interleave<lanes / 4>(even, odd[v], each));
    }
  }
}

// The same for rows that are not paired, with a look-up for each 16 actions.
[[gnu::always_inline]] inline void sum_rows(const std::uint8_t* levels, const PackedActions& packed,
                                            std::size_t first, std::uint16_t* sums) {
  constexpr std::size_t lanes = kWidth<Words>, n = 4;
  for (std::size_t start = 0; start < kPolicyBlock; start += n * lanes) {
    Words running[n] = {};
    for (std::size_t r = 0; r < packed.rows; ++r) {
      const Action* actions = packed.actions_of(first) + start + r * kPolicyBlock;
      for (std::uint16_t a = 0; a < packed.n_actions; a += 16) {
        Bytes index[n], found[n] = {};
#pragma GCC unroll 8
        for (std::size_t v = 0; v < n; ++v) index[v] = (Bytes)(load(actions + v * lanes) & 15);
        add_look_ups(levels + r * packed.n_actions + a, 16, index, found);
#pragma GCC unroll 8
        for (std::size_t v = 0; v < n; ++v) {
          running[v] += (Words)((load(actions + v * lanes) & 0xfff0) == a) & (Words)found[v] & 255;
        }
      }
    }
#pragma GCC unroll 8
    for (std::size_t v = 0; v < n; ++v) store(sums + start + v * lanes, running[v]);
  }
}

// after[i] = before[i] + the total over the rows r of rewards[r, policy i's action in r], less a
// constant, and to within the error returned. Each of the `Digits` takes a pass, and gives 7 bits.
// `rewards` has `cells` values, with a row of zeros after the last. `levels` is scratch, with room
// for each digit of those and 16 more.
template <int Digits>
double credit_roughly(const double* before, double* after, std::size_t size,
                      const PackedActions& packed, const double* rewards, std::size_t cells,
                      std::uint8_t* __restrict levels) {
  // A look-up for each 16 actions and vector beats one for each policy only so long.
  constexpr int most_actions = kWidth<Bytes> > 16 ? 2 * kWidth<Bytes> : 16;
  if (packed.n_actions > most_actions) {
    for (std::size_t i = 0; i < size; ++i) after[i] = packed.credit(before[i], i, rewards);
    return 0;
  }
  Doubles highs = {}, depths = {};
  for (std::size_t i = 0; i < cells; i += kLanes<double>) {
    highs = max(highs, load(rewards + i));
    depths = max(depths, -load(rewards + i));
  }
  const double low = -max_lane(depths), reach = std::max(max_lane(highs) - low, 1e-300);
  const double unit = reach / ((1 << 7 * Digits) - 1), scale = 1 / unit;
  for (std::size_t i = 0; i < cells; ++i) {
    const auto level = static_cast<std::int32_t>((rewards[i] - low) * scale + 0.5);
    for (int d = 0; d < Digits; ++d) levels[d * cells + i] = level >> 7 * d & 127;
  }
  for (std::size_t first = 0; first < size; first += kPolicyBlock) {
    std::uint16_t sums[Digits][kPolicyBlock];
    for (int d = 0; d < Digits; ++d) {
      if (packed.paired()) {
        sum_pairs(levels + d * cells, packed, first, sums[d]);
      } else {
        sum_rows(levels + d * cells, packed, first, sums[d]);
      }
    }
    for (std::size_t i = 0; i < kPolicyBlock; i += kLanes<double>) {
      // Adding a whole number to the bits of 2^52 converts it, which no instruction of AVX2 does.
      auto sum = (Vector<std::uint64_t>)splat<Doubles>(0x1p52);
      for (int d = 0; d < Digits; ++d) sum += load_as<decltype(sum)>(sums[d] + i) << 7 * d;
      store(after + first + i, load(before + first + i) + unit * ((Doubles)sum - 0x1p52));
    }
  }
  return unit * packed.rows / 2;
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
