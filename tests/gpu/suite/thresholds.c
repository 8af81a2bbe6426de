/* Finds the shapes at which the daemon changes its method, so that the sweep follows the table wherever it is
 * tuned to. */
#include "tests/gpu/suite/suite.h"

#include <stdio.h>
#include <string.h>

enum { LARGEST_TILE = 16384 };

static const char *const walked[] = {
    "load dtype=uint8 valid_items",
    "load dtype=int16",
    "load valid_items",
    "load dtype=float64",
    "store dtype=uint8 valid_items",
    "store dtype=int16",
    "store valid_items",
    "store dtype=float64",
    "reduce",
    "reduce broadcast=false",
    "reduce dtype=int64",
    "reduce dtype=float32 valid_items",
    "reduce dtype=float32 broadcast=false",
    "reduce dtype=float32 storage=caller",
    "reduce dtype=float32 operator=max",
    "reduce dtype=float64",
    "reduce dtype=uint64 operator=affine valid_items",
    "reduce dtype=opaque16/4 operator=matrix",
    "exclusive_scan aggregate",
    "exclusive_scan dtype=int64 running_prefix",
    "inclusive_scan dtype=float32",
    "inclusive_scan dtype=float64 valid_items aggregate",
    "inclusive_scan dtype=uint64 operator=affine valid_items aggregate",
    "inclusive_scan dtype=opaque16/4 operator=matrix",
    "reduce_batched group=warp",
    "reduce_batched group=warp dtype=int64",
    "radix_sort dtype=uint8",
    "radix_sort dtype=float16",
    "radix_sort dtype=float32",
    "radix_sort dtype=int64",
    "radix_sort dtype=int8 value_dtype=int32",
    "radix_sort dtype=bfloat16 value_dtype=int32",
    "radix_sort dtype=float32 value_dtype=int32",
    "merge_sort valid_items",
    "merge_sort dtype=float64 value_dtype=int32",
    "merge_sort comparator valid_items",
    "merge_sort comparator value_dtype=int32",
    "merge_sort group=warp comparator",
    "topk dtype=float32",
    "topk dtype=int16 value_dtype=int32 valid_items",
    "topk dtype=float32 value_dtype=int32 sorted",
    "sort dtype=float32 valid_items",
    "arg_reduce dtype=float32",
    "exclusive_scan dtype=float32 heads reverse valid_items running_prefix",
};

typedef struct Walk {
    Specs *found;
    const char *arch;
    Spec spec, previous;
    MethodName method; /* of `previous`; "" at the start of a line */
} Walk;

static void add_once(Specs *specs, const Spec *spec)
{
    AUTO_BYTES CoopBytes name = {0};
    spec_print(&name, spec, OPTION_COUNT);
    Spec plain = spec_parse(name.data);
    for (int i = 0; i < specs->count; i++)
        if (memcmp(&specs->at[i], &plain, sizeof plain) == 0)
            return;
    specs_add(specs, &plain);
}

static void set_number(Spec *spec, Name name, int value)
{
    char text[16];
    snprintf(text, sizeof text, "%d", value);
    spec_set(spec, name, text);
}

static void visit(Walk *walk, int threads, int items)
{
    Spec *spec = &walk->spec;
    set_number(spec, BLOCK_DIM, threads);
    set_number(spec, ITEMS_PER_THREAD, items);
    if (threads * items > LARGEST_TILE || !family_of(spec)->allows(spec) ||
        spec_scratch_bound(spec) > STATIC_SHARED_LIMIT)
        return;
    AUTO_BYTES CoopBytes report = {0};
    AUTO_REQUEST CoopRequest *request = bundle_request(&(Bundle){.count = 1, .specs = {*spec}});
    MethodName method = ask_method(request, 0, walk->arch, &report);
    if (!*method.text)
        errx(2, "no plan for a threshold:\n%s", coop_bytes_text(&report));
    if (*walk->method.text && strcmp(method.text, walk->method.text) != 0) {
        add_once(walk->found, &walk->previous);
        add_once(walk->found, spec);
    }
    walk->previous = *spec;
    walk->method = method;
}

void add_threshold_specs(Specs *specs, const char *arch)
{
    static const int some_threads[] = {32, 256}, some_items[] = {1, 4, 16};
    Specs found = {0};
    for (size_t i = 0; i < COUNT_OF(walked); i++) {
        Walk start = {&found, arch, .spec = spec_parse(walked[i])};
        for (size_t line = 0; line < COUNT_OF(some_items); line++) {
            Walk walk = start;
            for (int threads = 32; threads <= 1024; threads += 32)
                visit(&walk, threads, some_items[line]);
        }
        for (size_t line = 0; line < COUNT_OF(some_threads); line++) {
            Walk walk = start;
            for (int items = 1; items <= 129; items += items > 33 && items < 128 ? 94 : 1)
                visit(&walk, some_threads[line], items);
        }
    }
    printf("%d specs lie beside a threshold\n", found.count);
    for (int i = 0; i < found.count; i++)
        specs_add(specs, &found.at[i]);
    free(found.at);
}
