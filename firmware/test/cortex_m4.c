// The vector table that starts a harness on QEMU's mps2-an386. newlib's _start does the rest.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define FIRST_STACK 0x20010000

void _start(void);

static void fault(void) {
    fputs("the processor took a fault\n", stderr);
    _Exit(EXIT_FAILURE);
}

static void reset(void) {
    // Left alone, a Cortex-M4 divides by zero and gets zero.
    volatile uint32_t *configuration_and_control = (volatile uint32_t *)0xE000ED14;
    *configuration_and_control |= 1u << 4;
    _start();
}

__attribute__((section(".vectors"), used)) static const struct {
    uintptr_t stack;
    void (*reset)(void), (*non_maskable)(void), (*hard_fault)(void);
} vectors = {FIRST_STACK, reset, fault, fault};
