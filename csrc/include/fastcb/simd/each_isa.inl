// Compiles FASTCB_KERNEL_FILE once for each instruction set, each in its own namespace.

namespace fastcb::baseline {
#define FASTCB_VECTOR_BYTES 16
#include FASTCB_KERNEL_FILE
#undef FASTCB_VECTOR_BYTES
}  // namespace fastcb::baseline

#if defined(__x86_64__)

FASTCB_BEGIN_TARGET("avx2,fma")
namespace fastcb::avx2 {
#define FASTCB_VECTOR_BYTES 32
#include FASTCB_KERNEL_FILE
#undef FASTCB_VECTOR_BYTES
}  // namespace fastcb::avx2
FASTCB_END_TARGET

FASTCB_BEGIN_TARGET("avx2,fma,avx512f,avx512dq,avx512bw,avx512vl")
namespace fastcb::avx512 {
#define FASTCB_VECTOR_BYTES 64
#include FASTCB_KERNEL_FILE
#undef FASTCB_VECTOR_BYTES
}  // namespace fastcb::avx512
FASTCB_END_TARGET

#endif

#undef FASTCB_KERNEL_FILE
