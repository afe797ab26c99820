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
using Longs = Vector<std::int64_t>;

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

template <class V, class T, std::size_t... I>
[[gnu::always_inline]] inline V load_first(const T* from, std::size_t count,
                                           std::index_sequence<I...>) {
  return V{static_cast<Lane<V>>(I < count ? from[I] : 0)...};
}

// Loads `count` lanes, and reads nothing beyond them. The others are 0.
template <class V, class T>
[[gnu::always_inline]] inline V load_first(const T* from, std::size_t count) {
  return load_first<V>(from, count, std::make_index_sequence<kWidth<V>>());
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

template <class V, std::size_t... I>
[[gnu::always_inline]] inline auto join(V low, V high, std::index_sequence<I...>) {
  return Vector<Lane<V>, 2 * kWidth<V>>{low[I]..., high[I]...};
}

// A load stalls if it spans several recent stores, so join vectors before storing them.
[[gnu::always_inline]] inline Floats narrow(Doubles low, Doubles high) {
  using Half = Vector<float, kLanes<double>>;
  return join(__builtin_convertvector(low, Half), __builtin_convertvector(high, Half),
              std::make_index_sequence<kLanes<double>>());
}

template <std::size_t Step, class V, std::size_t... I>
[[gnu::always_inline]] inline V fold(V a, V b, std::index_sequence<I...>) {
  return V{(I & Step ? b[I] : a[I])...} + V{(I & Step ? b[I ^ Step] : a[I ^ Step])...};
}

// Adds lanes that lie `Step` apart: those of `a` where that bit of the index is clear, and those of
// `b` elsewhere. A tree of folds sums many vectors, each into a lane of its own.
template <std::size_t Step, class V>
[[gnu::always_inline]] inline V fold(V a, V b) {
  return fold<Step>(a, b, std::make_index_sequence<kWidth<V>>());
}

template <std::size_t Step, class V, std::size_t... I>
[[gnu::always_inline]] inline V swap_lanes(V values, std::index_sequence<I...>) {
  return V{values[I ^ Step]...};
}

enum Reduction { kSum, kMax };

// Reduces the lanes that lie a multiple of `Step` apart, and leaves the result in each of them.
// Only the first `size` lanes count, so the others must be neutral. That spares a small size the
// wide shuffles, which are the slow ones.
template <Reduction How, std::size_t Step = 1, class V>
[[gnu::always_inline]] inline V across(V values, std::size_t size) {
  if constexpr (Step == kWidth<V>) {
    return values;
  } else {
    if (Step * sizeof(Lane<V>) >= 16 && size <= Step) return values;
    const V swapped = swap_lanes<Step>(values, std::make_index_sequence<kWidth<V>>());
    return across<How, 2 * Step>(How == kSum ? values + swapped : max(values, swapped), size);
  }
}

// Of the result of comparisons: a bit for each four bytes, set where they held.
template <class V>
[[gnu::always_inline]] inline unsigned bits_of(V mask) {
#if FASTCB_VECTOR_BYTES == 64
  return __builtin_ia32_cvtd2mask512((Ints)mask);
#elif FASTCB_VECTOR_BYTES == 32
  return __builtin_ia32_movmskps256((Floats)mask);
#elif defined(__x86_64__)
  return __builtin_ia32_movmskps((Floats)mask);
#else
  const Ints bits = (Ints)mask & Ints{1, 2, 4, 8};
  return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

enum Comparison { kEqual = 0, kAtMost = 2 };  // as AVX-512 numbers them

// Bit i is set where a[i] compares so with b[i].
template <Comparison How>
[[gnu::always_inline]] inline unsigned lanes_where(Floats a, Floats b) {
#if FASTCB_VECTOR_BYTES == 64
  return __builtin_ia32_cmpps512_mask(a, b, How, /*all lanes*/ 0xffff, /*no rounding*/ 4);
#else
  return bits_of(How == kEqual ? a == b : a <= b);
#endif
}

[[gnu::always_inline]] inline unsigned equal_lanes(Floats a, Floats b) {
  return lanes_where<kEqual>(a, b);
}

// False for NaN too.
[[gnu::always_inline]] inline bool all_at_most(Floats values, Floats limits) {
  return lanes_where<kAtMost>(values, limits) == (1u << kLanes<float>)-1;
}

template <class V>
[[gnu::always_inline]] inline bool any_lane(V mask) {
  return bits_of(mask) != 0;
}

// Calls `visit(lane)` wherever the comparisons held.
template <class V, class Visit>
[[gnu::always_inline]] inline void for_each_lane(V mask, Visit visit) {
  constexpr unsigned step = sizeof(Lane<V>) / 4;
  for (unsigned bits = bits_of(mask) & (step == 1 ? 0xffff : 0x5555); bits; bits &= bits - 1)
    visit(__builtin_ctz(bits) / step);
}

// Holds in the first `count` lanes.
template <class V>
[[gnu::always_inline]] inline V lanes_below(std::size_t count) {
  V lanes;
  for (std::size_t i = 0; i < kWidth<V>; ++i) lanes[i] = i;
  return lanes < Lane<V>(count);
}

template <class V>
[[gnu::always_inline]] inline V magnitude(V values) {
  using Bits = decltype(values < values);
  return (V)((Bits)values & std::numeric_limits<Lane<Bits>>::max());
}

// The nearest whole numbers, for sizes below 2^51.
[[gnu::always_inline]] inline Doubles nearest(Doubles values) {
  return (values + 0x1.8p52) - 0x1.8p52;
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

[[gnu::always_inline]] inline Floats sqrt(Floats x) {
#if FASTCB_VECTOR_BYTES > 16
  asm("vsqrtps %0, %0" : "+v"(x));  // compilers would take the lanes apart
#elif defined(__x86_64__)
  asm("sqrtps %0, %0" : "+x"(x));
#else
  for (std::size_t i = 0; i < kLanes<float>; ++i) x[i] = __builtin_sqrtf(x[i]);
#endif
  return x;
}

// Rounds to a multiple of 1e-15, so that what decays reaches 0 without passing through the
// denormals.
[[gnu::always_inline]] inline Floats tidy(Floats values) { return (values + 1e-8f) - 1e-8f; }

// ln(x / y) to within 0.06, or 0 if x is less: a float's bits are nearly its logarithm.
[[gnu::always_inline]] inline Floats rough_log_ratio(Floats x, Floats y) {
  const Ints steps = max((Ints)x, (Ints)y) - (Ints)y;
  return __builtin_convertvector(steps, Floats) * float{M_LN2 / (1 << 23)};
}

using Four = Vector<float, 4>;

template <class V>
[[gnu::always_inline]] inline Four fold_to_four(V values) {
  if constexpr (kWidth<V> == 4) {
    return values;
  } else {
    return fold_to_four(split(values).low + split(values).high);
  }
}

// Lane i is the sum of the lanes of vector i.
[[gnu::always_inline]] inline Four sum_each(const Floats (&four)[4]) {
  return fold_to_four(fold<2>(fold<1>(four[0], four[1]), fold<1>(four[2], four[3])));
}

// For values that were just stored four at a time: a load stalls if it spans several recent stores.
// Only the first `count` lanes matter. Compilers would join the loads again, or take them apart.
[[gnu::always_inline]] inline Floats load_in_fours(const float* from, std::size_t count) {
#if FASTCB_VECTOR_BYTES == 16
  return (void)count, load(from);
#else
  const auto* fours = reinterpret_cast<const VectorOf<float, 4>::unaligned*>(from);
  Floats values;
  asm("vmovups %1, %x0" : "=x"(values) : "m"(fours[0]));
  if (count <= 4) return values;
  asm("vinsertf128 $1, %1, %t0, %t0" : "+x"(values) : "m"(fours[1]));
#if FASTCB_VECTOR_BYTES == 64
  if (count <= 8) return values;
  asm("vinsertf32x4 $2, %1, %0, %0" : "+v"(values) : "m"(fours[2]));
  if (count > 12) asm("vinsertf32x4 $3, %1, %0, %0" : "+v"(values) : "m"(fours[3]));
#endif
  return values;
#endif
}

// to += times * from, for exactly `size` values.
inline void add_scaled(const float* from, float times, std::size_t size, float* to) {
  const std::size_t whole = size - size % kLanes<float>;
  for (std::size_t i = 0; i < whole; i += kLanes<float>)
    store(to + i, load(to + i) + times * load(from + i));
  for (std::size_t i = whole; i < size; ++i) to[i] += times * from[i];
}

// 2^x for x in [-125, 125], to a relative 2e-7, and exactly 1 at 0.
[[gnu::always_inline]] inline Floats exp2(Floats x) {
  // Adding 1.5 * 2^23 rounds to a whole number, and leaves that number in the low bits.
  const Floats shifted = x + 0x1.8p23f;
  const Floats f = x - (shifted - 0x1.8p23f);
  // Estrin's scheme, whose chain is shorter than Horner's.
  const Floats square = f * f;
  const Floats upper =
      square * (f * 1.326472e-3f + 9.671513e-3f) + (f * 5.5507336e-2f + 0.24022242f);
  const Floats power = square * upper + (f * 0.69314698f + 1.0f);
  using Bits = Vector<std::uint32_t>;
  return (Floats)((Bits)power + ((Bits)shifted << 23));
}

// Never below 2^-30, which keeps its square a normal float.
[[gnu::always_inline]] inline Floats sigmoid(Floats x) {
  Floats low = splat<Floats>(-30), high = splat<Floats>(30);
#if defined(__x86_64__)
  asm("" : "+x"(low), "+x"(high));  // GCC clamps to bounds that it knows by slower blends
#endif
  return 1 / (1 + exp2(clamp(x * float{-M_LOG2E}, low, high)));
}

inline float sigmoid(float x) { return sigmoid(splat<Floats>(x))[0]; }

// Runs `work` with all that it calls inlined, and compiled for this instruction set. A small round
// otherwise spends as long in calling its kernels as in them.
template <class Work>
[[gnu::flatten, gnu::noinline]] auto fused(Work work) {
  constexpr Isa isa = sizeof(Floats) == 64 ? kAvx512 : sizeof(Floats) == 32 ? kAvx2 : kBaseline;
  if (assumed_isa() != isa) __builtin_unreachable();
  return work();
}
