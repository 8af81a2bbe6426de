/* From specs to requests. */
#include "tests/gpu/suite/bundle.h"

#include <stdio.h>
#include <string.h>

void bundles_add(Bundles *bundles, const Spec *spec, uint64_t seed)
{
    if ((bundles->count & (bundles->count - 1)) == 0)
        bundles->at = must(reallocarray(bundles->at, 2 * bundles->count + 1, sizeof(Bundle)));
    bundles->at[bundles->count++] = (Bundle){.seed = seed, .count = 1, .specs = {*spec}};
}

static bool same_group(const Spec *a, const Spec *b)
{
    return is(a, GROUP, b->values[GROUP]) && spec_group_size(a) == spec_group_size(b) &&
           is(a, FIRST_BARRIER, b->values[FIRST_BARRIER]);
}

/* Internal scratch is one region for each shape of group, as large as its largest user. */
static bool scratch_fits(const Bundle *bundle)
{
    int regions[MAX_BUNDLE] = {0}, total = 0;
    for (const Spec *spec = bundle->specs; spec < bundle->specs + bundle->count; spec++) {
        int first = 0;
        while (!same_group(&bundle->specs[first], spec))
            first++;
        int growth = has(spec, STORAGE) ? 0 : (int)larger(0, spec_scratch_bound(spec) - regions[first]);
        regions[first] += growth;
        total += growth;
    }
    return total <= STATIC_SHARED_LIMIT;
}

static bool barriers_clash(const Spec *a, const Spec *b)
{
    return has(a, WARPS_PER_GROUP) && has(b, WARPS_PER_GROUP) && !same_group(a, b) &&
           number(a, FIRST_BARRIER, 1) <= spec_last_barrier(b) &&
           number(b, FIRST_BARRIER, 1) <= spec_last_barrier(a);
}

static bool join(Bundle *bundle, const Spec *spec)
{
    if (bundle->count == MAX_BUNDLE)
        return false;
    for (Name name = 0; name < FIRST_FIELD; name++)
        if (!is(bundle->specs, name, spec->values[name]))
            return false;
    for (int i = 0; i < bundle->count; i++)
        if (barriers_clash(&bundle->specs[i], spec))
            return false;
    bundle->specs[bundle->count++] = *spec;
    if (scratch_fits(bundle))
        return true;
    bundle->count--;
    return false;
}

void bundles_pack(Bundles *bundles, const Specs *specs, uint64_t seed)
{
    AUTO_FREE int *order = NEW(int, specs->count);
    random_order(&(Random){seed}, order, specs->count);
    int first = bundles->count;
    for (int i = 0; i < specs->count; i++) {
        const Spec *spec = &specs->at[order[i]];
        int home = first;
        while (home < bundles->count && !join(&bundles->at[home], spec))
            home++;
        if (home == bundles->count)
            bundles_add(bundles, spec, seed);
    }
}

static void set_member(CoopRequest *request, int primitive, Name name, const char *member, int value)
{
    char field[64];
    snprintf(field, sizeof field, "%s.%s", names[name], member);
    coop_request_set_int(request, primitive, field, value);
}

static void set_field(CoopRequest *request, int primitive, const Spec *spec, Name name)
{
    if (name == PREDICATE || name == COMPARATOR || (name == OPERATION && has_custom_operator(spec))) {
        AUTO_FREE char *field = must(coop_format("%s.symbol", names[name]));
        AUTO_FREE char *symbol =
            must(coop_format("custom_%s%d", name == OPERATION ? "" : "test_", primitive));
        AUTO_FREE char *state = must(coop_format("%s.state", names[name]));
        coop_request_set(request, primitive, field, symbol);
        if (has(spec, STATEFUL))
            coop_request_set(request, primitive, state, "true");
    } else if (starts(spec, name, "opaque")) {
        Dtype dtype = dtype_named(spec->values[name]);
        set_member(request, primitive, name, "size", dtype.size);
        set_member(request, primitive, name, "align", dtype.align);
    } else if (name == BLOCK_DIM || name == CLUSTER_DIM) {
        Spec copy = *spec;
        for (char *rest = copy.values[name], *dimension; (dimension = strsep(&rest, "x"));)
            coop_request_append(request, primitive, names[name], dimension);
    } else if (name >= FIRST_WITH) {
        coop_request_append(request, primitive, "with", names[name]);
    } else {
        coop_request_set(request, primitive, names[name], spec->values[name]);
    }
}

CoopRequest *bundle_request(const Bundle *bundle)
{
    CoopRequest *request = coop_request_new();
    for (Name name = 0; name < FIRST_FIELD; name++)
        if (has(bundle->specs, name))
            set_field(request, COOP_BUNDLE, bundle->specs, name);
    for (const Spec *spec = bundle->specs; spec < bundle->specs + bundle->count; spec++) {
        int primitive = coop_request_add(request, family_of(spec)->op);
        for (Name name = FIRST_FIELD; name < FIRST_UNSENT; name++)
            if (has(spec, name))
                set_field(request, primitive, spec, name);
    }
    return request;
}

Target bundle_target(const Bundle *bundle, const char *arch)
{
    return (Target){arch, is(bundle->specs, FORMAT, "ptx") ? PTX : LTO_IR, spec_threads(bundle->specs), NULL};
}

void bundle_name(CoopBytes *name, const Bundle *bundle, int member)
{
    if (member != ALL_TOGETHER || bundle->count == 1) {
        spec_print(name, &bundle->specs[larger(0, member)], OPTION_COUNT);
        return;
    }
    coop_bytes_puts(name, "the bundle of");
    for (int i = 0; i < bundle->count; i++) {
        coop_bytes_printf(name, "\n  %d: ", i);
        spec_print(name, &bundle->specs[i], OPTION_COUNT);
    }
}
