// Ends a kernel whose call is wrong, and leaves word of why.
//
// A trap takes all of the GPU's memory with it, so the reason goes to the host's. Its text is written as
// immediates, since a call or a string would cost the kernel that does not trap.
#pragma once

#include "coop/base.cuh"

namespace coop
{

// The address of a Report of client/lib/launch/traps.c if the launcher has set it, 1 once a thread has taken it,
// and otherwise 0.
template <class = void>
__device__ unsigned long long coopd_trap_report;

enum : int { report_op = 32, report_name = 64 }; // where a Report's texts are

COOP_FUNCTION void report_pair(unsigned long long at, unsigned long long first, unsigned long long second)
{
    asm volatile("st.global.v2.u64 [%0], {%1, %2};" : : "l"(at), "l"(first), "l"(second));
}

template <class O>
__device__ int explained;

// O is the primitive's options. A trap ends the whole grid, so all but the thread that reports must wait.
template <class O, int Size>
COOP_FUNCTION void require_between(const char (&name)[Size], long long value, long long lowest, long long highest)
{
    if (__builtin_expect(value >= lowest && value <= highest, true))
        return;
    if constexpr (O::explains) {
        if (atomicExch(&explained<O>, 1) != 0)
            while (*(volatile int *)&explained<O> == 1) {
            }
        else
            printf("coopd: %s: %s is %lld, outside its range of %lld to %lld\n", O::name(), name, value,
                   lowest, highest);
        __threadfence_system();
    }
    unsigned long long report, words[2 * share<Size, 16>] = {};
    memcpy(words, name, Size);
    asm volatile("{.reg .pred p; .reg .b64 at; cvta.to.global.u64 at, %1; atom.global.exch.b64 %0, [at], 1; "
                 "setp.eq.u64 p, %0, 1; wait: @p nanosleep.u32 1000; @p bra wait; "
                 "setp.eq.u64 p, %0, 0; @p trap;}"
                 : "=l"(report)
                 : "l"(&coopd_trap_report<>));
    report_pair(report, value, lowest);
    report_pair(report + 16, highest, 0);
    COOP_EACH (i, (share<Size, 16>))
        report_pair(report + report_name + 16 * i, words[2 * i], words[2 * i + 1]);
    report_pair(report + report_op, O::op_0, O::op_1);
    if constexpr (O::op_2 != 0)
        report_pair(report + report_op + 16, O::op_2, 0);
    asm volatile("membar.sys;");
    __trap();
}

} // namespace coop
