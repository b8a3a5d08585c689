/* CMSIS-DSP between the cycle model's marks: nothing, a 32x256 product, an FFT of 256 points. */
#include "arm_math.h"

__attribute__((noipa)) void bench_start(void) { __asm volatile("nop"); }
__attribute__((noipa)) void bench_stop(void) { __asm volatile("nop\n nop"); }

static __ALIGNED(4) q15_t weights[32 * 256], x[256], y[512];

void reset(void) {
    uint32_t noise = 1;
    for (int at = 0; at < 32 * 256; at++) {
        noise = noise * 1664525 + 1013904223;
        weights[at] = (int32_t)noise >> 24;
        x[at % 256] = (int32_t)noise >> 21;
    }
    arm_matrix_instance_q15 matrix = {32, 256, weights};
    arm_rfft_instance_q15 fft;
    arm_rfft_init_256_q15(&fft, 0, 1);

    bench_start();
    bench_stop();
    bench_start();
    arm_mat_vec_mult_q15(&matrix, x, y);
    bench_stop();
    bench_start();
    arm_rfft_q15(&fft, x, y);
    bench_stop();
    __asm volatile("bkpt");
}

__attribute__((used, section(".vector_table"))) void *const vectors[] = {(void *)0x20100000, reset};
