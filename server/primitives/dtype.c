#include "server/primitives/dtype.h"

#include "proto/space.h"

#include <stdio.h>
#include <string.h>

static const struct {
    Dtype dtype;
    const char *aliases[6];
} dtypes[] = {
    {{"int8", KIND_SIGNED, 1, 1, "signed char"}, {"i8", "s8", "int8_t", "signed char"}},
    {{"int16", KIND_SIGNED, 2, 2, "short"}, {"i16", "s16", "int16_t", "short"}},
    {{"int32", KIND_SIGNED, 4, 4, "int"}, {"i32", "s32", "int32_t"}},
    {{"int64", KIND_SIGNED, 8, 8, "long long"}, {"i64", "s64", "int64_t", "long long"}},
    {{"uint8", KIND_UNSIGNED, 1, 1, "unsigned char"}, {"u8", "uint8_t", "unsigned char"}},
    {{"uint16", KIND_UNSIGNED, 2, 2, "unsigned short"}, {"u16", "uint16_t", "unsigned short"}},
    {{"uint32", KIND_UNSIGNED, 4, 4, "unsigned"}, {"u32", "uint32_t", "unsigned", "unsigned int"}},
    {{"uint64", KIND_UNSIGNED, 8, 8, "unsigned long long"}, {"u64", "uint64_t", "unsigned long long"}},
    {{"float16", KIND_FLOAT, 2, 2, "coop::Float16"}, {"f16", "fp16", "half", "__half", "float16_t"}},
    {{"bfloat16", KIND_FLOAT, 2, 2, "coop::BFloat16"},
     {"bf16", "__nv_bfloat16", "nv_bfloat16", "bfloat16_t"}},
    {{"float32", KIND_FLOAT, 4, 4, "float"}, {"f32", "fp32", "single", "float32_t"}},
    {{"float64", KIND_FLOAT, 8, 8, "double"}, {"f64", "fp64", "double", "float64_t"}},
    {{"bool", KIND_BOOL, 1, 1, "bool"}, {"bool_", "boolean"}},
    {{"complex64", KIND_COMPLEX, 8, 4, "coop::Complex<float>"}, {"c64", "cfloat"}},
    {{"complex128", KIND_COMPLEX, 16, 8, "coop::Complex<double>"}, {"c128", "cdouble"}},
    {{"float8_e4m3fn", KIND_FLOAT8, 1, 1, "coop::Float8<4>"},
     {"e4m3", "e4m3fn", "fp8_e4m3", "__nv_fp8_e4m3"}},
    {{"float8_e5m2", KIND_FLOAT8, 1, 1, "coop::Float8<5>"}, {"e5m2", "fp8_e5m2", "__nv_fp8_e5m2"}},
    {{"float8_e8m0fnu", KIND_FLOAT8, 1, 1, "coop::Float8<8>"},
     {"e8m0", "e8m0fnu", "ue8m0", "fp8_e8m0", "__nv_fp8_e8m0"}},
    {{"float4_e2m1fn_x2", KIND_FLOAT4, 1, 1, "coop::Float4Pair"},
     {"fp4", "e2m1", "e2m1x2", "fp4x2_e2m1", "__nv_fp4x2_e2m1"}},
};

static const struct {
    const char *word;
    const char *readings;
} ambiguous[] = {
    {"int", "int32 in C and int64 in Python"},
    {"uint", "uint32 in C and uint64 in NumPy"},
    {"long", "int32 in C on Windows, and int64 on Linux and in Python"},
    {"unsigned long", "uint32 in C on Windows and uint64 on Linux"},
    {"float", "float32 in C and float64 in Python"},
    {"complex", "complex64 in CUDA's C libraries and complex128 in Python"},
    {"fp8", "float8_e4m3fn or float8_e5m2"},
    {"float8", "float8_e4m3fn or float8_e5m2"},
    {"float4_e2m1fn", "one to a byte in ml_dtypes, and two in float4_e2m1fn_x2, which coopd has"},
    {"float4", "four float32 in CUDA, or float4_e2m1fn_x2"},
    {"char", "int8 on x86 and uint8 on Arm"},
};

/* As Python prints a dtype, or as C++ qualifies one. */
static const char *without_namespace(const char *typed)
{
    static const char *const prefixes[] = {"np.", "numpy.", "cp.", "cupy.", "torch.", "std::", "cuda::std::"};
    typed += strspn(typed, COOP_SPACE);
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncasecmp(typed, prefixes[i], strlen(prefixes[i])) == 0)
            return typed + strlen(prefixes[i]);
    return typed;
}

Dtype dtype_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(dtypes); i++)
        if (coop_word_equal(name, dtypes[i].dtype.name) || coop_word_index(name, dtypes[i].aliases) >= 0)
            return dtypes[i].dtype;
    return (Dtype){0};
}

bool dtype_equal(const Dtype *a, const Dtype *b)
{
    return a->device_type == b->device_type && a->size == b->size && a->align == b->align;
}

static bool read_opaque(const CoopFields *parent, const char *name, Dtype *dtype)
{
    static const char *const known[] = {"size", "align", NULL};
    char pointer[64];
    snprintf(pointer, sizeof pointer, "%s/%s", parent->pointer, name);
    CoopFields fields = {coop_json_member(parent->object, name), pointer, parent->problem};
    int64_t size = 1;
    int64_t align = 1;
    if (!coop_fields_check(&fields, known) || !coop_fields_require(&fields, "size", "12") ||
        !coop_fields_require(&fields, "align", "4") ||
        !coop_fields_integer(&fields, "size", 1, DTYPE_MAX_SIZE, &size) ||
        !coop_fields_integer(&fields, "align", 1, DTYPE_MAX_ALIGN, &align))
        return false;
    if (align & (align - 1))
        return coop_fail_field(fields.problem, COOP_CODE_INVALID_VALUE, pointer, "align",
                               "must be a power of two, got %d", (int)align);
    if (size % align != 0)
        return coop_fail_field(fields.problem, COOP_CODE_INVALID_VALUE, pointer, "size",
                               "must be a multiple of align, %d, as sizeof is; got %d", (int)align,
                               (int)size);
    *dtype = (Dtype){"opaque", KIND_OPAQUE, size, align, NULL};
    return true;
}

static bool refuse_name(const CoopFields *fields, const char *name, DtypeKind kinds, const cJSON *given)
{
    for (size_t i = 0; cJSON_IsString(given) && i < COUNT_OF(ambiguous); i++)
        if (coop_word_equal(without_namespace(given->valuestring), ambiguous[i].word))
            return coop_fail_field(fields->problem, COOP_CODE_INVALID_VALUE, fields->pointer, name,
                                   "\"%s\" is %s; say which", ambiguous[i].word, ambiguous[i].readings);
    const char *names[COUNT_OF(dtypes) + 2] = {0};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(dtypes); i++)
        if (dtypes[i].dtype.kind & kinds)
            names[count++] = dtypes[i].dtype.name;
    if (kinds & KIND_OPAQUE)
        names[count] = "or {\"size\": 12, \"align\": 4}";
    return coop_fields_refuse_choice(fields, name, given, names);
}

bool dtype_read(const CoopFields *fields, const char *name, DtypeKind suggested, Dtype *dtype)
{
    const cJSON *member = coop_json_member(fields->object, name);
    if (!member)
        return true;
    if (cJSON_IsObject(member))
        return read_opaque(fields, name, dtype);
    Dtype found = cJSON_IsString(member) ? dtype_named(without_namespace(member->valuestring)) : (Dtype){0};
    if (!found.name)
        return refuse_name(fields, name, suggested ? suggested : KINDS_ALL, member);
    *dtype = found;
    return true;
}

void dtype_describe(const Dtype *dtype, CoopJsonWriter *json, cJSON *parent, const char *name)
{
    if (dtype->kind != KIND_OPAQUE) {
        coop_json_string(json, parent, name, dtype->name);
        return;
    }
    cJSON *object = coop_json_object(json, parent, name);
    coop_json_number(json, object, "size", dtype->size);
    coop_json_number(json, object, "align", dtype->align);
}

void dtype_hash(const Dtype *dtype, CoopHasher *hasher)
{
    coop_hasher_text(hasher, dtype->name);
    coop_hasher_number(hasher, dtype->size);
    coop_hasher_number(hasher, dtype->align);
}

void dtype_list(DtypeKind kinds, CoopJsonWriter *json, cJSON *array)
{
    for (size_t i = 0; i < COUNT_OF(dtypes); i++)
        if (dtypes[i].dtype.kind & kinds)
            coop_json_string(json, array, NULL, dtypes[i].dtype.name);
    if (kinds & KIND_OPAQUE)
        coop_json_string(json, array, NULL, "opaque");
}

const char *dtype_kinds_phrase(DtypeKind kinds)
{
    if (kinds == KIND_FLOAT)
        return "a float";
    if ((kinds & KINDS_REAL) == KINDS_REAL && !(kinds & KIND_BOOL))
        return kinds & KIND_COMPLEX ? "a number that is no bool" : "an integer or a float";
    return kinds & KIND_COMPLEX ? "a number"
           : kinds & KIND_FLOAT ? "a dtype with a built-in order"
           : kinds & KIND_BOOL  ? "an integer or bool"
                                : "an integer";
}

void dtype_print_device_type(const Dtype *dtype, CoopBytes *text)
{
    if (dtype->kind == KIND_OPAQUE)
        coop_bytes_printf(text, "coop::Opaque<%u, %u>", dtype->size, dtype->align);
    else
        coop_bytes_puts(text, dtype->name ? dtype->device_type : "coop::None");
}

const char *dtype_declared_type(const Dtype *dtype)
{
    return dtype->device_type && !strstr(dtype->device_type, "::") ? dtype->device_type : "void";
}
