// Actions on offer that come as indices, from any interface.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "fastcb/base/errors.hpp"
#include "fastcb/c_api.h"

namespace fastcb {

// Whether the caller gave an offer, in either form.
inline bool has_offer(const fcb_context& x) { return x.available || x.offered; }

// Whether that leaves out an action. A mask of the wrong length is for the caller to refuse.
inline bool leaves_out(const fcb_context& x, std::int64_t action) {
  if (x.available) return action < x.n_flags && !x.available[action];
  const std::int64_t* end = x.offered + (x.offered ? std::max<std::int64_t>(x.n_offered, 0) : 0);
  return x.offered && std::find(x.offered, end, action) == end;
}

// Sets the flag of each index, and clears the others. The caller had the indices in `item_size`
// bytes each. A mask of integers is refused, mostly since it repeats 0 or 1.
inline void mask_of_indices(const std::int64_t* indices, std::int64_t size, std::int64_t item_size,
                            std::uint8_t* flags, std::int64_t n_flags) {
  std::fill_n(flags, n_flags, 0);
  for (std::int64_t i = 0; i < size; ++i) {
    const std::int64_t action = indices[i];
    if (action < 0 || action >= n_flags) {
      refuse("available[", i, "] is ", action, ", which is no action; pass indices from 0 to ",
             n_flags - 1);
    }
    if (flags[action]) {
      refuse("available names an action twice, ", action,
             "; pass distinct indices, or a mask of dtype bool");
    }
    flags[action] = 1;
  }
  if (item_size == 1 && size == 2 && n_flags == 2) {
    refuse("available is the bytes [", indices[0], ", ", indices[1],
           "], which could be indices or flags; pass flags with dtype bool, or indices as int64");
  }
}

// The caller's offer as a flag for each of `count` actions; null if it gave none.
inline const std::uint8_t* flags_of(const fcb_context& x, std::int64_t count,
                                    std::vector<std::uint8_t>& room) {
  if (!x.offered) return x.available;
  room.resize(count);
  mask_of_indices(x.offered, x.n_offered, sizeof *x.offered, room.data(), count);
  return room.data();
}

}  // namespace fastcb
