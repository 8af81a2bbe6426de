#include "server/compiler/worker/kernel_list.h"

#include "proto/cxx_tokens.h"
#include "server/compiler/worker/cubin_usage.h"
#include "server/compiler/worker/cxx_signature.h"
#include "server/compiler/worker/ptx_functions.h"

#include <stdio.h>

typedef struct Listing {
    const KernelSources *sources;
    CoopJsonWriter json;
    CoopMap marked; /* by name, each PtxFunction that holds a primitive and was not inlined */
} Listing;

/* The shape that all of a kernel's primitives were built for. */
typedef struct Agreement {
    PtxShape shape;
    bool is_broken;
} Agreement;

typedef struct Kernel {
    PtxFunction code;
    Agreement block, cluster, rows, sums;
    cJSON *params;
} Kernel;

typedef struct PtxParam {
    char kind; /* of a scalar: u, s, b or f; 0 for a struct */
    unsigned long size;
} PtxParam;

void kernel_list_untyped(const char *ptx, const CoopMap *types, CoopBytes *names)
{
    for (PtxFunction function; ptx_next_function(&ptx, &function);) {
        AUTO_FREE char *symbol = strndup(function.name, function.name_length);
        if (symbol && function.is_kernel && !coop_starts_with(symbol, "_Z") &&
            !coop_map_find(types, symbol) && ptx_after(function.name, function.body, ".param") &&
            !*coop_cxx_skip_token(symbol))
            coop_bytes_printf(names, "%s\n", symbol);
    }
}

/* Such as ".u64 .ptr .align 1 k_param_0," or ".align 8 .b8 k_param_1[16])". */
static PtxParam read_ptx_param(const char *text)
{
    PtxParam param = {0};
    for (const char *end = text + strcspn(text, ",)"); text < end; text++) {
        if (*text == '[')
            return (PtxParam){0, param.size * strtoul(text + 1, NULL, 10)};
        if (*text == '.' && !param.size && strchr("usbf", text[1]))
            param = (PtxParam){text[1], strtoul(text + 2, NULL, 10) / 8};
    }
    return param;
}

/* For an enum, and where PTX is all there is. PTX has no signs, and 64 bits may be an address. */
static const char *dtype_from_ptx(PtxParam param, bool is_typed)
{
    static const char *const integers[] = {[1] = "uint8", [2] = "uint16", [4] = "uint32", [8] = "uint64"};
    if (param.kind == 'f')
        return param.size == 4 ? "float32" : param.size == 8 ? "float64" : "float16";
    if (!param.kind || param.size >= COUNT_OF(integers))
        return "opaque";
    return is_typed || (param.kind != 'b' && param.size < 8) ? integers[param.size] : NULL;
}

static void add_param(Listing *listing, cJSON *list, const char *name, PtxParam param, const CxxParam *typed)
{
    CoopJsonWriter *json = &listing->json;
    bool is_pointer = typed && typed->is_pointer;
    bool is_known = is_pointer || (typed && strcmp(typed->dtype, "opaque") != 0);
    const char *dtype = is_known ? typed->dtype : dtype_from_ptx(param, typed);
    cJSON *object = coop_json_object(json, list, NULL);
    coop_json_string(json, object, "name", *name ? name : NULL);
    coop_json_string(json, object, "type", typed ? typed->type : NULL);
    coop_json_string(json, object, "dtype", dtype);
    coop_json_number(json, object, "size", (double)param.size);
    coop_json_bool(json, object, "pointer", is_pointer);
    coop_json_bool(json, object, "written", is_pointer ? !typed->points_to_const : !dtype && param.size == 8);
}

static size_t count_of(const char *text, const char *end, const char *word)
{
    size_t count = 0;
    while ((text = ptx_after(text, end, word)))
        count++;
    return count;
}

/* Of "space::scale<3>", those of "scale". */
static const char *scanned_names(const Listing *listing, const char *name, size_t count)
{
    AUTO_FREE char *bare = strndup(name, strcspn(name, "<"));
    const char *last = bare ? strrchr(bare, ':') : NULL;
    const char *names = bare ? coop_map_find(&listing->sources->scan->params, last ? last + 1 : bare) : NULL;
    return names && count_of(names, names + strlen(names), "\n") == count ? names : "";
}

static void add_params(Listing *listing, Kernel *kernel, const char *name, const CxxSignature *signature)
{
    const PtxFunction *code = &kernel->code;
    size_t count = count_of(code->name, code->body, ".param");
    const char *names = scanned_names(listing, name, count);
    const char *text = code->name;
    for (size_t i = 0; i < count; i++) {
        char own[128];
        size_t length = strcspn(names, "\n");
        snprintf(own, sizeof own, "%.*s", (int)length, names);
        names += length + (names[length] != '\0');
        text = ptx_after(text, code->body, ".param");
        add_param(listing, kernel->params, own, read_ptx_param(text),
                  signature->count == count ? &signature->params[i] : NULL);
    }
}

static void agree(Agreement *agreement, const PtxFunction *code, const char *mark)
{
    PtxShape shape;
    for (const char *next = code->body; (next = ptx_find_shape(next, code->end, mark, &shape));) {
        agreement->is_broken |= agreement->shape.x && memcmp(&shape, &agreement->shape, sizeof shape) != 0;
        agreement->shape = shape;
    }
}

/* What the kernel passes for a parameter of the function that it calls at `call`. */
static int argument_behind(const PtxFunction *kernel, const char *call, int place)
{
    char target[32];
    snprintf(target, sizeof target, "[param%d", place);
    const char *operand = NULL;
    for (const char *next = kernel->body; (next = ptx_after(next, call, target));)
        if (*next == ']' || coop_starts_with(next, "+0]"))
            operand = ptx_after(next, call, ", ");
    return operand ? ptx_parameter_behind(kernel, operand) : -1;
}

/* Sets `flag` on each parameter that a mark names. `code` is the kernel's own, or that of a function which it
 * calls at `call`. */
static void flag_params(Listing *listing, Kernel *kernel, const PtxFunction *code, const char *call,
                        const char *mark, const char *flag)
{
    for (const char *next = code->body; (next = ptx_after(next, code->end, mark));) {
        int place = ptx_parameter_behind(code, next);
        if (call && place >= 0)
            place = argument_behind(&kernel->code, call, place);
        cJSON *param = cJSON_GetArrayItem(kernel->params, place);
        if (cJSON_IsTrue(coop_json_member(param, "written")) && !coop_json_member(param, flag))
            coop_json_bool(&listing->json, param, flag, true);
    }
}

static void read_marks(Listing *listing, Kernel *kernel, const PtxFunction *code, const char *call)
{
    agree(&kernel->block, code, PTX_BLOCK_MARK);
    agree(&kernel->cluster, code, PTX_CLUSTER_MARK);
    agree(&kernel->rows, code, PTX_ROWS_MARK);
    agree(&kernel->sums, code, PTX_SUMS_MARK);
    flag_params(listing, kernel, code, call, PTX_STATE_MARK, "state");
    flag_params(listing, kernel, code, call, PTX_WORKSPACE_MARK, "workspace");
}

static void read_calls(Listing *listing, Kernel *kernel)
{
    const char *end = kernel->code.end;
    for (const char *call = kernel->code.body; (call = ptx_after(call, end, "\tcall.uni"));) {
        const char *name = call + strspn(call, " \t\n");
        if (*name == '(') /* a result */
            name = strchrnul(name, ')');
        name += strspn(name, "), \t\n");
        AUTO_FREE char *symbol = strndup(name, ptx_name_length(name));
        const PtxFunction *callee = symbol ? coop_map_find(&listing->marked, symbol) : NULL;
        if (callee)
            read_marks(listing, kernel, callee, call);
    }
}

static void add_shape(CoopJsonWriter *json, cJSON *object, const char *name, const Agreement *agreement)
{
    const int sizes[] = {(int)agreement->shape.x, (int)agreement->shape.y, (int)agreement->shape.z};
    coop_json_add(json, object, name,
                  sizes[0] && !agreement->is_broken ? cJSON_CreateIntArray(sizes, 3) : cJSON_CreateNull());
}

static void add_usage(CoopJsonWriter *json, cJSON *object, const char *cubin, const char *symbol)
{
    static const char *const names[] = {"registers", "local_bytes", "shared_bytes"};
    Usage usage = cubin ? cubin_usage(cubin, symbol) : (Usage){0};
    const uint64_t values[] = {usage.registers, usage.local_bytes, usage.shared_bytes};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        coop_json_add(json, object, names[i],
                      cubin ? cJSON_CreateNumber((double)values[i]) : cJSON_CreateNull());
}

static void add_kernel(Listing *listing, cJSON *list, const PtxFunction *code, const char *symbol)
{
    CoopJsonWriter *json = &listing->json;
    CxxSignature signature = {.name = symbol};
    cxx_signature_read(symbol, &signature);
    const char *name = signature.name;
    /* This has the types themselves, where a template's symbol may only say what they depend on. */
    const char *type = coop_map_find(listing->sources->types, symbol);
    if (type)
        cxx_signature_read(type, &signature);

    cJSON *object = coop_json_object(json, list, NULL);
    coop_json_string(json, object, "name", name);
    coop_json_string(json, object, "symbol", symbol);
    Kernel kernel = {*code, .params = coop_json_array(json, object, "params")};
    add_params(listing, &kernel, name, &signature);
    ptx_find_shape(code->name, code->body, ".reqntid ", &kernel.block.shape);
    ptx_find_shape(code->name, code->body, ".reqnctapercluster ", &kernel.cluster.shape);
    read_marks(listing, &kernel, code, NULL);
    read_calls(listing, &kernel);
    add_shape(json, object, "block_dim", &kernel.block);
    add_shape(json, object, "cluster_dim", &kernel.cluster);
    if (kernel.rows.shape.x && !kernel.rows.is_broken) {
        coop_json_number(json, object, "rows_per_block", (double)kernel.rows.shape.x);
        coop_json_number(json, object, "dynamic_shared_bytes", (double)kernel.rows.shape.y);
    }
    if (kernel.sums.shape.x) {
        coop_json_number(json, object, "workspace_bytes", (double)kernel.sums.shape.x);
        coop_json_number(json, object, "zeroed_bytes", (double)kernel.sums.shape.y);
    }
    add_usage(json, object, listing->sources->cubin, symbol);
}

char *kernel_list_print(const KernelSources *sources)
{
    Listing listing = {sources, .json = {.root = cJSON_CreateArray()}};
    /* Functions first, since a kernel may come before those that it calls. */
    for (int wants_kernels = 0; wants_kernels <= 1; wants_kernels++) {
        PtxFunction code;
        for (const char *rest = sources->ptx; ptx_next_function(&rest, &code);) {
            AUTO_FREE char *symbol = strndup(code.name, code.name_length);
            listing.json.failed |= !symbol;
            if (!symbol || code.is_kernel != wants_kernels)
                continue;
            PtxFunction *kept = NULL;
            if (code.is_kernel)
                add_kernel(&listing, listing.json.root, &code, symbol);
            else if (ptx_after(code.body, code.end, PTX_BLOCK_MARK) &&
                     (kept = coop_map_slot(&listing.marked, symbol, sizeof code)))
                *kept = code;
        }
    }
    return listing.marked.failed ? NULL : coop_json_print(&listing.json);
}
