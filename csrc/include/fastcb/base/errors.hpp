// Refusing bad input, with a message built from its parts.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <limits>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace fastcb {

template <class Part>
std::string to_text(const Part& part) {
  if constexpr (std::is_floating_point_v<Part>) {
    // The fewest digits that read back, so a limit can be copied and a reward above 1 is not "1".
    char text[32];
    for (int digits = std::numeric_limits<Part>::digits10; digits <= 17; ++digits) {
      std::snprintf(text, sizeof text, "%.*g", digits, part);
      if (Part(std::strtod(text, nullptr)) == part) break;
    }
    return part == part ? text : "nan";
  } else if constexpr (std::is_integral_v<Part>) {
    return std::to_string(part);
  } else {
    return part;
  }
}

// Parts come by value so that a check on the hot path spills nothing to memory.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(Parts... parts) {
  throw std::invalid_argument((to_text(parts) + ...));
}

template <class Value, class Bound>
Value in_range(const char* name, Value value, Bound low, Bound high) {
  if (!(value >= low && value <= high)) {
    refuse(name, " is ", value, "; pass a value from ", low, " to ", high);
  }
  return value;
}

inline double positive(const char* name, double value) {
  return in_range(name, value, 1e-30, 1e30);
}

}  // namespace fastcb
