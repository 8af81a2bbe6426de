#include "tests/gpu/model/spec.h"

#include "tests/gpu/model/family.h"

#include <string.h>

/* clang-format off */
const char *const names[NAME_COUNT] = {
    "block_dim", "cluster_dim", "abi", "format", "lineinfo", "implementation",
    "group", "warp_width", "warps_per_group", "first_barrier", "dtype", "items_per_thread", "storage",
    "auto_sync", "algorithm", "operator", "broadcast", "layout", "mode", "time_slicing", "predicate",
    "comparator", "descending", "value_dtype", "radix_bits", "bins", "counter_dtype",
    "decoded_items_per_thread", "length_dtype", "reverse", "sorted", "memory_dtype", "addressing", "checks",
    "valid_items", "oob_default", "offset", "initial_value", "running_prefix", "aggregate", "flags",
    "predecessor", "successor", "begin_bit", "end_bit", "digit_prefix", "relative_offsets",
    "stride", "heads", "indices",
    "in_place", "in_memory", "stateful", "trap",
    "source", "destination", "items", "result", "results", "ranks", "distance", "tails", "keys",
    "values", "k", "samples", "counts", "lengths", "total", "index", "count", "value_results",
    "unique_keys", "aggregates", "state", "operator_state", "tile", "prefix",
};
/* clang-format on */

Name name_of(const char *text, size_t length)
{
    for (Name name = 0; name < NAME_COUNT; name++)
        if (strlen(names[name]) == length && memcmp(names[name], text, length) == 0)
            return name;
    errx(2, "nothing is named \"%.*s\"", (int)length, text);
}

void spec_set(Spec *spec, Name name, const char *value)
{
    size_t size = strlen(value) + 1;
    if (name >= OPTION_COUNT || size > WORD_SIZE)
        errx(2, "%s=%s is not an option", names[name], value);
    memcpy(spec->values[name], value, size);
}

Spec spec_parse(const char *text)
{
    AUTO_FREE char *copy = must(strdup(text));
    char *rest, *op = strtok_r(copy, " ", &rest);
    Spec spec = {.family = family_index(op ? op : "")};
    spec_set(&spec, BLOCK_DIM, "32");
    spec_set(&spec, DTYPE, "int32");
    for (char *option; (option = strtok_r(NULL, " ", &rest));) {
        size_t length = strcspn(option, "=");
        spec_set(&spec, name_of(option, length), option[length] ? option + length + 1 : "true");
    }
    return spec;
}

void spec_print(CoopBytes *text, const Spec *spec, Name end)
{
    coop_bytes_puts(text, family_of(spec)->op);
    for (Name name = 0; name < end; name++)
        if (is(spec, name, "true"))
            coop_bytes_printf(text, " %s", names[name]);
        else if (has(spec, name))
            coop_bytes_printf(text, " %s=%s", names[name], spec->values[name]);
}

void specs_add(Specs *specs, const Spec *spec)
{
    if ((specs->count & (specs->count - 1)) == 0)
        specs->at = must(reallocarray(specs->at, 2 * specs->count + 1, sizeof(Spec)));
    specs->at[specs->count++] = *spec;
}

bool has(const Spec *spec, Name name)
{
    return spec->values[name][0] != '\0';
}

bool is(const Spec *spec, Name name, const char *value)
{
    return strcmp(spec->values[name], value) == 0;
}

bool starts(const Spec *spec, Name name, const char *prefix)
{
    return coop_starts_with(spec->values[name], prefix);
}

const char *word(const Spec *spec, Name name, const char *absent)
{
    return has(spec, name) ? spec->values[name] : absent;
}

int number(const Spec *spec, Name name, int absent)
{
    return has(spec, name) ? (int)strtol(spec->values[name], NULL, 10) : absent;
}

bool is_block(const Spec *spec)
{
    return !has(spec, GROUP);
}

bool has_custom_operator(const Spec *spec)
{
    return is(spec, OPERATION, "affine") || is(spec, OPERATION, "matrix") || is(spec, OPERATION, "argmax");
}

bool has_custom_test(const Spec *spec)
{
    return has(spec, COMPARATOR) || has(spec, PREDICATE);
}

Dtype spec_dtype(const Spec *spec)
{
    return dtype_named(spec->values[DTYPE]);
}

Dtype spec_operand(const Spec *spec)
{
    return dtype_named(spec->values[family_of(spec) == &reduce_by_key_family ? VALUE_DTYPE : DTYPE]);
}

void spec_dimensions(const Spec *spec, Name name, int dimensions[3])
{
    const char *text = spec->values[name];
    for (int i = 0; i < 3; i++) {
        char *end;
        dimensions[i] = (int)larger(1, strtol(text, &end, 10));
        text = *end ? end + 1 : end;
    }
}

static int volume(const Spec *spec, Name name)
{
    int dimensions[3];
    spec_dimensions(spec, name, dimensions);
    return dimensions[0] * dimensions[1] * dimensions[2];
}

int spec_threads(const Spec *spec)
{
    return volume(spec, BLOCK_DIM);
}

int spec_blocks(const Spec *spec)
{
    return volume(spec, CLUSTER_DIM);
}

int spec_group_size(const Spec *spec)
{
    return is(spec, GROUP, "thread")  ? 1
           : is(spec, GROUP, "warp")  ? number(spec, WARP_WIDTH, 32)
           : is(spec, GROUP, "warps") ? 32 * number(spec, WARPS_PER_GROUP, 0)
                                      : spec_blocks(spec) * spec_threads(spec);
}
