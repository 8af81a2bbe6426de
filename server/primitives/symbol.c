#include "server/primitives/symbol.h"

#include <string.h>

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

/* Each list has a space before and after every word. */
static const char language[] =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await co_return"
    " co_yield compl concept const const_cast consteval constexpr constinit continue decltype default delete"
    " do double dynamic_cast else enum explicit export extern false float for friend goto if inline int long"
    " main mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public"
    " register reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast"
    " struct switch template this thread_local throw true try typedef typeid typename typeof union unsigned"
    " using virtual void volatile while xor xor_eq ";

static const char library[] =
    " coop cub cuda nv nvtx3 std thrust blockDim blockIdx gridDim threadIdx warpSize dim3 half half2 assert"
    " offsetof printf vprintf malloc free memcpy memmove memset clock clock64 va_arg va_copy va_end va_list"
    " va_start abs labs llabs min max umin umax llmin llmax ullmin ullmax isfinite isinf isnan signbit ";

/* Also taken with a final f. */
static const char mathematics[] =
    " acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh cospi cyl_bessel_i0 cyl_bessel_i1 "
    "erf"
    " erfc erfcinv erfcx erfinv exp exp10 exp2 expm1 fabs fdim fdivide floor fma fmax fmin fmod frexp hypot"
    " ilogb j0 j1 jn ldexp lgamma llrint llround log log10 log1p log2 logb lrint lround modf nan nearbyint"
    " nextafter norm norm3d norm4d normcdf normcdfinv pow rcbrt remainder remquo rhypot rint rnorm rnorm3d"
    " rnorm4d round rsqrt scalbln scalbn sin sincos sincospi sinh sinpi sqrt tan tanh tgamma trunc y0 y1 yn ";

/* With a digit after them, these are CUDA's vector types. */
static const char elements[] =
    " char uchar short ushort int uint long ulong longlong ulonglong float double ";

/* Taken with a final _t. */
static const char typedefs[] = " size ptrdiff nullptr wchar clock char8 char16 char32 intptr uintptr intmax"
                               " uintmax int8 int16 int32 int64 uint8 uint16 uint32 uint64 ";

static const char constants[] = " CHAR_BIT CUuuid DECIMAL_DIG INFINITY MAJOR_VERSION MINOR_VERSION NAN NULL"
                                " PATCH_LEVEL TIME_UTC libraryPropertyType ";

/* Taken with a final _MIN, _MAX or _C. */
static const char limits[] =
    " CHAR SCHAR UCHAR SHRT USHRT LONG ULONG LLONG ULLONG SIZE PTRDIFF INTMAX UINTMAX"
    " INTPTR UINTPTR INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64 ";

static const char *const reserved_prefixes[] = {"__", "coop_"};

/* Whole families of macros and types. */
static const char *const header_prefixes[] = {"CCCL_", "COOP_",    "CUB_",        "CUDA_",     "CUDART",
                                              "CU_",   "CubDebug", "LIBCUDACXX_", "NV_",       "THRUST_",
                                              "DBL_",  "FLT_",     "LDBL_",       "FP_",       "INT_",
                                              "UINT_", "int_fast", "int_least",   "uint_fast", "uint_least"};

/* Likewise, where a capital follows: cudaMalloc, atomicAdd, tex2D. */
static const char *const api_prefixes[] = {"cuda", "atomic", "tex",   "tex1",  "tex2", "tex3",
                                           "surf", "surf1",  "surf2", "surf3", "_"};

static bool has_word(const char *list, const char *word, size_t length)
{
    char needle[SYMBOL_MAX_LENGTH + 2] = " ";
    memcpy(needle + 1, word, length);
    needle[length + 1] = ' ';
    return memmem(list, strlen(list), needle, length + 2) != NULL;
}

static bool has_word_with_suffix(const char *list, const char *name, const char *suffix)
{
    size_t length = strlen(name);
    size_t extra = strlen(suffix);
    return length > extra && strcmp(name + length - extra, suffix) == 0 &&
           has_word(list, name, length - extra);
}

static bool is_vector_name(const char *name)
{
    name += coop_starts_with(name, "make_") ? strlen("make_") : 0;
    size_t letters = strspn(name, LOWER);
    if (!has_word(elements, name, letters) || name[letters] < '1' || name[letters] > '4')
        return false;
    const char *rest = name + letters + 1;
    return !rest[0] || strcmp(rest, "_16a") == 0 || strcmp(rest, "_32a") == 0;
}

static bool has_taken_prefix(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(header_prefixes); i++)
        if (coop_starts_with(name, header_prefixes[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(api_prefixes); i++)
        if (coop_starts_with(name, api_prefixes[i]) && strspn(name + strlen(api_prefixes[i]), UPPER) > 0)
            return true;
    return false;
}

static bool is_taken(const char *name)
{
    static const struct {
        const char *words;
        const char *suffix;
    } lists[] = {{language, ""},   {library, ""},    {constants, ""},  {mathematics, ""}, {mathematics, "f"},
                 {typedefs, "_t"}, {limits, "_MIN"}, {limits, "_MAX"}, {limits, "_C"}};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (has_word_with_suffix(lists[i].words, name, lists[i].suffix))
            return true;
    return has_taken_prefix(name) || is_vector_name(name);
}

bool symbol_is_identifier(const char *name)
{
    size_t length = strspn(name, LOWER UPPER DIGITS "_");
    return length > 0 && !name[length] && !strchr(DIGITS, name[0]);
}

/* NULL if `name` can be used. */
static const char *objection(const char *name)
{
    if (!symbol_is_identifier(name))
        return "is not a C identifier; use letters, digits and _";
    if (strlen(name) > SYMBOL_MAX_LENGTH)
        return "is longer than 127 characters";
    for (size_t i = 0; i < COUNT_OF(reserved_prefixes); i++)
        if (coop_starts_with(name, reserved_prefixes[i]))
            return "begins with \"coop_\" or \"__\", which are reserved";
    if (is_taken(name))
        return "collides with a C++ or CUDA name; add a prefix of your own";
    return NULL;
}

bool symbol_read(const CoopFields *fields, Symbol *symbol)
{
    const char *name = NULL;
    if (!coop_fields_string(fields, "symbol", &name))
        return false;
    if (!name)
        return true;
    const char *reason = objection(name);
    if (reason)
        return coop_fail_field(fields->problem, COOP_CODE_INVALID_VALUE, fields->pointer, "symbol", "%s %s",
                               coop_value_show(coop_json_member(fields->object, "symbol")).text, reason);
    memcpy(symbol->text, name, strlen(name) + 1);
    return true;
}
