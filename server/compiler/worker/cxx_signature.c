#include "server/compiler/worker/cxx_signature.h"

/* Of the C++ ABI, from libsupc++. */
char *demangle(const char *mangled, char *buffer, size_t *size, int *status) __asm__("__cxa_demangle");

/* Any other type is opaque, plain char too, since it may stand for any bytes. */
static const struct {
    const char *type, *dtype;
} dtypes[] = {
    {"void", "void"},
    {"bool", "bool"},
    {"signed char", "int8"},
    {"unsigned char", "uint8"},
    {"short", "int16"},
    {"unsigned short", "uint16"},
    {"int", "int32"},
    {"unsigned int", "uint32"},
    {"long", "int64"},
    {"unsigned long", "uint64"},
    {"long long", "int64"},
    {"unsigned long long", "uint64"},
    {"float", "float32"},
    {"double", "float64"},
    {"__half", "float16"},
    {"float16", "float16"},
    {"c10::Half", "float16"},
    {"cutlass::half_t", "float16"},
    {"__nv_bfloat16", "bfloat16"},
    {"bfloat16", "bfloat16"},
    {"c10::BFloat16", "bfloat16"},
    {"cutlass::bfloat16_t", "bfloat16"},
    {"__nv_fp8_e4m3", "float8_e4m3fn"},
    {"cutlass::float_e4m3_t", "float8_e4m3fn"},
    {"__nv_fp8_e5m2", "float8_e5m2"},
    {"cutlass::float_e5m2_t", "float8_e5m2"},
};

static bool cut_suffix(char *text, const char *suffix)
{
    size_t length = strlen(text);
    bool has = length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
    if (has)
        text[length - strlen(suffix)] = '\0';
    return has;
}

static const char *dtype_of(char *type)
{
    for (size_t i = 0; i < COUNT_OF(dtypes); i++)
        if (strcmp(type, dtypes[i].type) == 0)
            return dtypes[i].dtype;
    /* Each library has it in a namespace of its own. */
    const char *dtype = cut_suffix(type, "::complex<float>")    ? "complex64"
                        : cut_suffix(type, "::complex<double>") ? "complex128"
                                                                : "opaque";
    return strchr(type, '<') ? "opaque" : dtype;
}

static CxxParam read_param(const char *type)
{
    CxxParam param = {type, .dtype = "opaque"};
    AUTO_FREE char *core = strdup(type);
    if (!core)
        return param;
    param.is_pointer = cut_suffix(core, "*") || cut_suffix(core, "&");
    cut_suffix(core, " volatile");
    param.points_to_const = cut_suffix(core, " const");
    param.dtype = dtype_of(core);
    /* To an array or a function. */
    if (strstr(core, " (*)") && !strchr(core, '<')) {
        param.is_pointer = true;
        param.points_to_const = strstr(core, " const (*)");
    }
    return param;
}

static char *opening_of(const char *text, char *closing)
{
    for (int depth = 0; closing >= text; closing--)
        if ((depth += (*closing == ')') - (*closing == '(')) == 0)
            return closing;
    return NULL;
}

static char *end_of_param(char *at)
{
    for (int depth = 0; *at && (depth > 0 || *at != ','); at++)
        depth += (*at == '(' || *at == '<') - (*at == ')' || *at == '>');
    return at;
}

bool cxx_signature_read(const char *mangled, CxxSignature *signature)
{
    AUTO_FREE char *text = coop_starts_with(mangled, "_Z") ? demangle(mangled, NULL, NULL, NULL) : NULL;
    char *closing = text ? strrchr(text, ')') : NULL;
    char *opening = closing ? opening_of(text, closing) : NULL;
    if (!opening)
        return false;
    *opening = *closing = '\0';
    CoopBytes params = {0};
    for (char *type = opening + 1, *end; type < closing; type = end + strlen(", ")) {
        *(end = end_of_param(type)) = '\0';
        CxxParam param = read_param(type);
        coop_bytes_append(&params, &param, sizeof param);
    }
    const char *name = TAKE(text);
    *signature = (CxxSignature){name + (coop_starts_with(name, "void ") ? strlen("void ") : 0),
                                (const CxxParam *)params.data, params.size / sizeof(CxxParam)};
    return !params.failed;
}
