/* The one header that CMSIS-DSP's source package lacks, in terms of GCC's intrinsics. */
#include <arm_acle.h>
#include <stdint.h>

#define __ASM __asm
#define __STATIC_INLINE static inline
#define __STATIC_FORCEINLINE static inline __attribute__((always_inline))
#define __ALIGNED(bytes) __attribute__((aligned(bytes)))
#define __WEAK __attribute__((weak))
#define __CLZ __builtin_clz

#ifdef __ARM_FEATURE_DSP
#define __SSAT __ssat
#define __QADD __qadd
#define __QSUB __qsub
#define __QADD16 __qadd16
#define __QSUB16 __qsub16
#define __QASX __qasx
#define __QSAX __qsax
#define __SHADD16 __shadd16
#define __SHSUB16 __shsub16
#define __SHASX __shasx
#define __SHSAX __shsax
#define __SMLAD __smlad
#define __SMLADX __smladx
#define __SMLALD __smlald
#define __SMLSDX __smlsdx
#define __SMUAD __smuad
#define __SMUADX __smuadx
#define __SMUSD __smusd
#define __SMUSDX __smusdx
#define PACK(name, a, b, shift) \
    ({ uint32_t word; __asm(name : "=r"(word) : "r"(a), "r"(b), "I"(shift)); word; })
#define __PKHBT(a, b, shift) PACK("pkhbt %0, %1, %2, lsl %3", a, b, shift)
#define __PKHTB(a, b, shift) \
    ((shift) ? PACK("pkhtb %0, %1, %2, asr %3", a, b, shift) : __PKHBT(b, a, 0))
#else
__STATIC_FORCEINLINE int32_t __SSAT(int32_t value, uint32_t bits) {
    const int32_t most = (int32_t)((1u << (bits - 1)) - 1);
    return value > most ? most : value < -1 - most ? -1 - most : value;
}
#endif
