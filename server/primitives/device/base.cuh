// The few language tools that the device code needs. Outside cub/ it is C++17 that includes nothing but
// itself, so NVRTC and nvcc take it as it is. NVRTC makes a variable, which would stay in the caller's cubin,
// of every constant but these: an enumerator, a template, and a `static const` member outside any unnamed
// namespace.
#pragma once

#define COOP_FUNCTION __device__ __forceinline__

// Arrays stay in registers only if every loop over them is unrolled. Longer ones would not fit anyway, and
// unrolling those takes a link far more than its share of time.
#define COOP_PRAGMA(text) _Pragma(#text)
#define COOP_EACH(i, count) COOP_PRAGMA(unroll((count) > 128 ? 1 : 128)) for (int i = 0; i < (count); i++)

namespace coop
{

template <bool Condition, class Then, class Else>
struct Choose {
    using Type = Then;
};

template <class Then, class Else>
struct Choose<false, Then, Else> {
    using Type = Else;
};

template <bool Condition, class Then, class Else>
using If = typename Choose<Condition, Then, Else>::Type;

template <class A, class B>
constexpr bool same = false;

template <class A>
constexpr bool same<A, A> = true;

// An option that was not given, or scratch that is not needed.
struct None {
};

template <int Count, int Parts>
constexpr int share = (Count + Parts - 1) / Parts;

template <int A, int B>
constexpr int least = A < B ? A : B;

// The bits that the numbers from 0 to Highest take.
template <unsigned Highest>
constexpr int bit_length = 1 + bit_length<Highest / 2>;

template <>
constexpr int bit_length<0> = 0;

// The greatest power of two that is at most Number, or 0.
template <unsigned Number>
constexpr int top_bit = (1u << bit_length<Number>) / 2;

#ifdef __CUDA_ARCH__
enum : int { architecture = __CUDA_ARCH__ / 10 };
#else
enum : int { architecture = 0 }; // nvcc's pass for the host
#endif

// Some instructions exist only for a target with a suffix, such as sm_100a or sm_120f. It is 0 for any other.
#ifdef __CUDA_ARCH_FAMILY_SPECIFIC__
enum : int { family = __CUDA_ARCH_FAMILY_SPECIFIC__ / 10 };
#else
enum : int { family = 0 };
#endif

template <class To, class From>
COOP_FUNCTION To bit_cast(const From &from)
{
    return __builtin_bit_cast(To, from);
}

template <int Count, class To, class From>
COOP_FUNCTION void copy(To *to, const From *from)
{
    COOP_EACH (i, Count)
        to[i] = To(from[i]);
}

// In assembly, since the optimiser would turn this one instruction into three.
COOP_FUNCTION bool has_bit(unsigned bits, unsigned bit)
{
    asm("and.b32 %0, %0, %1;" : "+r"(bits) : "r"(bit));
    return bits;
}

// The ways in which coopd's own code can do a job. methods.c chooses among them.
enum class Method {
    only,
    elements,
    shifted,
    traded,
    serial,
    lanes,
    raking,
    shuffles,
    redux,
    mirrored,
    halved,
    rolled,
    select,
    radix,
    merge
};

// An inline function is emitted only if something uses it. An instance of this does, and is then dropped by
// the linker.
template <auto Function>
__device__ auto emit()
{
    return Function;
}

} // namespace coop
