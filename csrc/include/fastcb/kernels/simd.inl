// The vocabulary of the kernels: the compiler's vector types at this instruction set's width.

template <class T, std::size_t N>
struct VectorOf {
  typedef T type __attribute__((vector_size(N * sizeof(T))));
  // Unlike memcpy, access through this type tells the compiler that only Ts are touched.
  typedef T unaligned __attribute__((vector_size(N * sizeof(T)), aligned(sizeof(T))));
};

template <class T>
constexpr std::size_t kLanes = FASTCB_VECTOR_BYTES / sizeof(T);

template <class T, std::size_t N = kLanes<T>>
using Vector = typename VectorOf<T, N>::type;

using Floats = Vector<float>;
using Doubles = Vector<double>;
using Ints = Vector<std::int32_t>;

template <class V>
using Lane = std::decay_t<decltype(std::declval<V>()[0])>;

template <class V>
constexpr std::size_t kWidth = sizeof(V) / sizeof(Lane<V>);

template <class V>
[[gnu::always_inline]] inline V splat(Lane<V> value) {
  return value - V{};
}

template <class T, std::size_t N = kLanes<T>>
[[gnu::always_inline]] inline Vector<T, N> load(const T* from) {
  return *reinterpret_cast<const typename VectorOf<T, N>::unaligned*>(from);
}

template <class V, class T, std::size_t... I>
[[gnu::always_inline]] inline V load_lanes(const T* from, std::index_sequence<I...>) {
  return V{static_cast<Lane<V>>(from[I])...};
}

// Loads and converts. Lane by lane, because GCC splits a widening __builtin_convertvector in two.
template <class V, class T>
[[gnu::always_inline]] inline V load_as(const T* from) {
  if constexpr (std::is_same_v<Lane<V>, T>) {
    return load<T, kWidth<V>>(from);
  } else {
    return load_lanes<V>(from, std::make_index_sequence<kWidth<V>>());
  }
}

// Converts to the destination's type, if it differs.
template <class T, class V>
[[gnu::always_inline]] inline void store(T* to, V values) {
  *reinterpret_cast<typename VectorOf<T, kWidth<V>>::unaligned*>(to) =
      __builtin_convertvector(values, Vector<T, kWidth<V>>);
}

template <class V>
[[gnu::always_inline]] inline V min(V a, V b) {
  return a < b ? a : b;
}

template <class V>
[[gnu::always_inline]] inline V max(V a, V b) {
  return a > b ? a : b;
}

template <class V>
[[gnu::always_inline]] inline V clamp(V values, V low, V high) {
  return min(max(values, low), high);
}

template <class V>
struct Halves {
  Vector<Lane<V>, kWidth<V> / 2> low, high;
};

template <class V>
[[gnu::always_inline]] inline Halves<V> split(V values) {
  Halves<V> halves;
  std::memcpy(&halves, &values, sizeof values);
  return halves;
}

template <class V>
[[gnu::always_inline]] inline Lane<V> sum_lanes(V values) {
  if constexpr (kWidth<V> == 2) {
    return values[0] + values[1];
  } else {
    return sum_lanes(split(values).low + split(values).high);
  }
}

template <class V>
[[gnu::always_inline]] inline Lane<V> max_lane(V values) {
  if constexpr (kWidth<V> == 2) {
    return max(values[0], values[1]);
  } else {
    return max_lane(max(split(values).low, split(values).high));
  }
}

template <class V>
[[gnu::always_inline]] inline Lane<V> or_lanes(V bits) {
  if constexpr (kWidth<V> == 2) {
    return bits[0] | bits[1];
  } else {
    return or_lanes(split(bits).low | split(bits).high);
  }
}

// 2^x for x in [-125, 125], to a relative 2e-7, and exactly 1 at 0.
[[gnu::always_inline]] inline Floats exp2(Floats x) {
  // Adding 1.5 * 2^23 rounds to a whole number, and leaves that number in the low bits.
  const Floats shifted = x + 0x1.8p23f;
  const Floats f = x - (shifted - 0x1.8p23f);
  Floats power = f * 1.326472e-3f + 9.671513e-3f;
  power = power * f + 5.5507336e-2f;
  power = power * f + 0.24022242f;
  power = power * f + 0.69314698f;
  power = power * f + 1.0f;
  using Bits = Vector<std::uint32_t>;
  return (Floats)((Bits)power + ((Bits)shifted << 23));
}
