#include "client/lib/launch/numbers.h"

#include <string.h>

/* CUDA's conversions to float8 saturate. */
static const Number numbers[] = {
    {"float32", NUMBER_FLOAT, .size = 4},
    {"bfloat16", NUMBER_FLOAT, 2, 7, 0x7F80},
    {"float16", NUMBER_FLOAT, 2, 10, 0x7C00},
    {"float64", NUMBER_FLOAT, .size = 8},
    {"float8_e4m3fn", NUMBER_FLOAT, 1, 3, 0x7E},
    {"float8_e5m2", NUMBER_FLOAT, 1, 2, 0x7B},
    {"int8", NUMBER_SIGNED, .size = 1},
    {"int16", NUMBER_SIGNED, .size = 2},
    {"int32", NUMBER_SIGNED, .size = 4},
    {"int64", NUMBER_SIGNED, .size = 8},
    {"uint8", NUMBER_UNSIGNED, .size = 1},
    {"uint16", NUMBER_UNSIGNED, .size = 2},
    {"uint32", NUMBER_UNSIGNED, .size = 4},
    {"uint64", NUMBER_UNSIGNED, .size = 8},
    {"bool", NUMBER_BOOL, .size = 1},
    {"complex64", NUMBER_COMPLEX, .size = 8},
    {"complex128", NUMBER_COMPLEX, .size = 16},
};

const Number *number_named(const char *dtype)
{
    for (size_t i = 0; dtype && i < COUNT_OF(numbers); i++)
        if (strcmp(dtype, numbers[i].dtype) == 0)
            return &numbers[i];
    return NULL;
}

/* The last that fits, so that two bytes are float16. */
const Number *number_sized(NumberKind kind, size_t size)
{
    for (size_t i = COUNT_OF(numbers); i-- > 0;)
        if (numbers[i].kind == kind && numbers[i].size == size)
            return &numbers[i];
    return NULL;
}

/* To the nearest, and ties to even. */
static unsigned narrow(double value, const Number *number)
{
    enum { FRACTION = 52, BIAS = 1023 };
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    unsigned sign = number->size == 1 ? 0x80 : 0x8000;
    if (value != value)
        return sign - 1;
    int lowest = 2 - (int)(sign >> number->fraction_bits >> 1); /* the exponent of subnormals */
    int exponent = (int)(bits >> FRACTION & 0x7FF) - BIAS;
    int kept = exponent < lowest ? lowest : exponent;
    int shift = FRACTION - (int)number->fraction_bits + kept - exponent;
    uint64_t whole = (bits & ((1ull << FRACTION) - 1)) | 1ull << FRACTION;
    uint64_t rounded =
        shift > FRACTION + 1 ? 0 : (whole + (1ull << (shift - 1)) - 1 + (whole >> shift & 1)) >> shift;
    uint64_t magnitude = ((uint64_t)(kept - lowest) << number->fraction_bits) + rounded;
    return (bits >> 63 ? sign : 0) | (magnitude < number->overflow ? (unsigned)magnitude : number->overflow);
}

#define VALUE_AS(type, argument)                                                                             \
    ((argument)->kind == COOP_ARGUMENT_REAL       ? (type)(argument)->real                                   \
     : (argument)->kind == COOP_ARGUMENT_UNSIGNED ? (type)(uint64_t)(argument)->integer                      \
                                                  : (type)(argument)->integer)

static void put_float(const CoopArgument *argument, const Number *number, void *bytes)
{
    bool is_single = number->size == (number->kind == NUMBER_COMPLEX ? 2 : 1) * sizeof(float);
    if (number->fraction_bits)
        memcpy(bytes, &(unsigned){narrow(VALUE_AS(double, argument), number)}, number->size);
    else if (is_single)
        memcpy(bytes, (float[]){VALUE_AS(float, argument), (float)argument->imaginary}, number->size);
    else
        memcpy(bytes, (double[]){VALUE_AS(double, argument), argument->imaginary}, number->size);
}

/* An unsigned type also takes the negative numbers of its width, such as -1 for a mask. */
static const char *put_integer(const CoopArgument *argument, const Number *number, void *bytes)
{
    static const char out_of_range[] = "which is out of its range";
    bool is_real = argument->kind == COOP_ARGUMENT_REAL;
    if (is_real && !(argument->real >= -0x1p64 && argument->real <= 0x1p64))
        return out_of_range;
    __extension__ typedef __int128 Wide;
    Wide value = VALUE_AS(Wide, argument);
    if (is_real && (double)value != argument->real)
        return "which is not a whole number";
    Wide half = (Wide)1 << (8 * number->size - 1);
    if (value < -half || value >= (number->kind == NUMBER_UNSIGNED ? 2 * half : half))
        return out_of_range;
    memcpy(bytes, &value, number->size);
    return NULL;
}

const char *number_convert(const CoopArgument *argument, const Number *number, void *bytes)
{
    if (argument->imaginary != 0 && number->kind != NUMBER_COMPLEX)
        return "which is complex";
    if (number->kind == NUMBER_SIGNED || number->kind == NUMBER_UNSIGNED)
        return put_integer(argument, number, bytes);
    if (number->kind == NUMBER_BOOL)
        *(bool *)bytes = VALUE_AS(double, argument) != 0;
    else
        put_float(argument, number, bytes);
    return NULL;
}
