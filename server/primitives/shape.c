#include "server/primitives/shape.h"

#include <stddef.h>
#include <string.h>

enum { MAX_BLOCK_THREADS = 1024, MAX_BLOCK_DEPTH = 64, MAX_CLUSTER_BLOCKS = 16 };

/* A field that only one kind of group has. Each kind's fields stand together. */
typedef struct GroupField {
    const char *name;
    Group group;
    size_t offset; /* of its numbers in a Shape */
    int count;
    unsigned threads_each; /* if it says no more than how many threads the group has, in units of so many */
    const char *example;   /* NULL if it has a default */
} GroupField;

static const GroupField group_fields[] = {
    {"warp_width", GROUP_WARP, offsetof(Shape, warp_width), 1, 1, NULL},
    {"warps_per_group", GROUP_WARPS, offsetof(Shape, warps_per_group), 1, WARP_THREADS, "2"},
    {"first_barrier", GROUP_WARPS, offsetof(Shape, first_barrier), 1, 0, NULL},
    {"cluster_dim", GROUP_CLUSTER, offsetof(Shape, cluster_dim), 3, 0, "4, the blocks of a cluster"},
    {0},
};

const char *const implementation_choices[] = {"auto", "cub", NULL};
const char *const checks_choices[] = {"trap", "explain", NULL};

Shape shape_default(void)
{
    return (Shape){.group = GROUP_BLOCK,
                   .warp_width = WARP_THREADS,
                   .first_barrier = 1,
                   .exhaustive = true,
                   .items_per_thread = 1};
}

unsigned shape_block_threads(const Shape *shape)
{
    return shape->block_dim[0] * shape->block_dim[1] * shape->block_dim[2];
}

unsigned shape_group_threads(const Shape *shape)
{
    switch (shape->group) {
    case GROUP_THREAD:
        return 1;
    case GROUP_WARP:
        return shape->warp_width;
    case GROUP_WARPS:
        return shape->warps_per_group * WARP_THREADS;
    case GROUP_CLUSTER:
        return shape->cluster_dim[0] * shape->cluster_dim[1] * shape->cluster_dim[2] *
               shape_block_threads(shape);
    case GROUP_BLOCK:
    case GROUP_ROW:
        break;
    }
    return shape_block_threads(shape);
}

bool shape_halves_evenly(const Shape *shape)
{
    unsigned threads = shape_group_threads(shape);
    return (threads & (threads - 1)) == 0;
}

unsigned shape_local_threads(const Shape *shape)
{
    return group_can(shape->group, IN_ONE_BLOCK) ? shape_group_threads(shape) : shape_block_threads(shape);
}

/* From sm_70 on, four schedulers each have a quarter of the registers, and grant them in eights. */
unsigned block_max_registers(unsigned threads)
{
    enum { QUARTER = 16384, GRANULE = 8, MOST = 255 };
    unsigned warps_each = (threads + 4 * WARP_THREADS - 1) / (4 * WARP_THREADS);
    return warps_each <= 2 ? MOST : QUARTER / (warps_each * WARP_THREADS) / GRANULE * GRANULE;
}

unsigned max_shared_bytes(unsigned capability)
{
    /* A row holds from its architecture to the next row's. */
    static const struct {
        unsigned capability, kibibytes;
    } limits[] = {{70, 96}, {75, 64}, {80, 163}, {86, 99}, {87, 163}, {88, 99}, {90, 227}, {120, 99}};
    size_t row = COUNT_OF(limits) - 1;
    while (row > 0 && limits[row].capability > capability)
        row--;
    return limits[row].kibibytes << 10;
}

unsigned shape_instances(const Shape *shape)
{
    if (shape->group == GROUP_ROW)
        return 1;
    unsigned block = shape_block_threads(shape);
    unsigned threads = shape_local_threads(shape);
    return shape->group == GROUP_WARP ? block / WARP_THREADS * (WARP_THREADS / threads) : block / threads;
}

bool shape_leaves_over(const Shape *shape)
{
    return shape_instances(shape) * shape_local_threads(shape) != shape_block_threads(shape);
}

typedef struct Dimensions {
    const char *field, *whole, *parts, *example;
    int most, most_deep;
} Dimensions;

static bool read_dimensions(const CoopFields *fields, const Dimensions *kind, unsigned dimensions[3])
{
    const cJSON *member = coop_json_member(fields->object, kind->field);
    if (!member)
        return true;
    int count = cJSON_IsArray(member) ? cJSON_GetArraySize(member) : 1;
    if (count < 1 || count > 3)
        return coop_fail_field(fields->problem, COOP_CODE_INVALID_VALUE, fields->pointer, kind->field,
                               "takes 1 to 3 numbers, got %d", count);

    unsigned sizes[3] = {1, 1, 1};
    const cJSON *value = cJSON_IsArray(member) ? member->child : member;
    for (int axis = 0; axis < count; axis++, value = value->next) {
        int highest = axis == 2 ? kind->most_deep : kind->most;
        int64_t size = 0;
        if (!coop_value_integer(value, &size) || size < 1 || size > highest)
            return coop_fail_field(fields->problem, COOP_CODE_INVALID_VALUE, fields->pointer, kind->field,
                                   "%c must be a whole number from 1 to %d, got %s; write %s", "xyz"[axis],
                                   highest, coop_value_show(value).text, kind->example);
        sizes[axis] = size;
    }
    unsigned total = sizes[0] * sizes[1] * sizes[2];
    if (total > (unsigned)kind->most)
        return coop_fail_field(fields->problem, COOP_CODE_INVALID_VALUE, fields->pointer, kind->field,
                               "a %s has at most %d %s, got %u", kind->whole, kind->most, kind->parts, total);
    memcpy(dimensions, sizes, sizeof sizes);
    return true;
}

static bool read_warp_width(const CoopFields *fields, Shape *shape)
{
    const cJSON *member = coop_json_member(fields->object, "warp_width");
    int64_t width = shape->warp_width;
    if (member && (!coop_value_integer(member, &width) || width < 1 || width > WARP_THREADS))
        return coop_fail_field(fields->problem, COOP_CODE_INVALID_VALUE, fields->pointer, "warp_width",
                               "must be 1, 2, 4, 8, 16 or 32, got %s", coop_value_show(member).text);
    shape->warp_width = width;
    return true;
}

bool shape_read(const CoopFields *fields, Shape *shape)
{
    static const Dimensions block_dim = {"block_dim",      "block",           "threads",
                                         "128 or [16, 8]", MAX_BLOCK_THREADS, MAX_BLOCK_DEPTH};
    static const Dimensions cluster_dim = {"cluster_dim", "cluster",          "blocks",
                                           "4 or [2, 2]", MAX_CLUSTER_BLOCKS, MAX_CLUSTER_BLOCKS};
    int group = shape->group;
    int64_t warps = shape->warps_per_group;
    int64_t barrier = shape->first_barrier;
    int wants_cub = shape->wants_cub;
    int explains = shape->explains;
    int64_t items = shape->items_per_thread;
    if (!read_dimensions(fields, &block_dim, shape->block_dim) ||
        !coop_fields_choice(fields, "group", group_names, &group) || !read_warp_width(fields, shape) ||
        !coop_fields_integer(fields, "warps_per_group", 1, MAX_BLOCK_THREADS / WARP_THREADS, &warps) ||
        !coop_fields_integer(fields, "first_barrier", 1, LAST_BARRIER, &barrier) ||
        !read_dimensions(fields, &cluster_dim, shape->cluster_dim) ||
        !coop_fields_bool(fields, "exhaustive", &shape->exhaustive) || !row_shape_read(fields, &shape->row) ||
        !coop_fields_bool(fields, "aligned", &shape->aligned) ||
        !dtype_read(fields, "dtype", 0, &shape->dtype) ||
        !coop_fields_integer(fields, "items_per_thread", 1, MAX_ITEMS_PER_THREAD, &items) ||
        !coop_fields_choice(fields, "implementation", implementation_choices, &wants_cub) ||
        !coop_fields_choice(fields, "checks", checks_choices, &explains))
        return false;
    shape->group = group;
    shape->warps_per_group = warps;
    shape->first_barrier = barrier;
    shape->items_per_thread = items;
    shape->wants_cub = wants_cub;
    shape->explains = explains;
    return true;
}

static const unsigned *numbers_of(const Shape *shape, const GroupField *field)
{
    return (const unsigned *)((const char *)shape + field->offset);
}

bool shape_check_fields(const CoopFields *fields, const Shape *shape)
{
    for (const GroupField *field = group_fields; field->name; field++) {
        if (field->group != shape->group && coop_json_member(fields->object, field->name))
            return coop_fail_field(fields->problem, COOP_CODE_INAPPLICABLE_FIELD, fields->pointer,
                                   field->name, "applies only with \"group\": \"%s\"",
                                   group_names[field->group]);
        if (field->group == shape->group && *numbers_of(shape, field) == 0)
            return coop_fields_require(fields, field->name, field->example);
    }
    return row_shape_check_fields(fields, &shape->row, shape->group == GROUP_ROW);
}

void shape_describe_group(const Shape *shape, CoopJsonWriter *json, cJSON *request)
{
    coop_json_string(json, request, "group", group_names[shape->group]);
    for (const GroupField *field = group_fields; field->name; field++) {
        if (field->group != shape->group)
            continue;
        cJSON *parent = field->count > 1 ? coop_json_array(json, request, field->name) : request;
        for (int i = 0; i < field->count; i++)
            coop_json_number(json, parent, field->count > 1 ? NULL : field->name,
                             numbers_of(shape, field)[i]);
    }
    if (shape->group == GROUP_ROW)
        row_shape_describe(&shape->row, json, request);
    if (shape_leaves_over(shape))
        coop_json_bool(json, request, "exhaustive", false);
}

void shape_list_group_fields(Ability needs, CoopJsonWriter *json, cJSON *by_group)
{
    cJSON *list = NULL;
    for (const GroupField *field = group_fields; field->name; field++) {
        if (!group_serves(field->group, needs))
            continue;
        if (field == group_fields || field[-1].group != field->group)
            list = coop_json_array(json, by_group, group_names[field->group]);
        coop_json_string(json, list, NULL, field->name);
    }
    if (needs & IS_A_ROW) {
        static const char *const names[] = {ROW_FIELDS};
        coop_json_add(json, by_group, "row", cJSON_CreateStringArray(names, COUNT_OF(names)));
    }
}

void shape_describe_kind(Group group, CoopJsonWriter *json, cJSON *kind)
{
    cJSON *fields = coop_json_array(json, kind, "fields");
    for (const GroupField *field = group_fields; field->name; field++) {
        if (field->group != group)
            continue;
        coop_json_string(json, fields, NULL, field->name);
        if (field->threads_each) {
            coop_json_string(json, kind, "size_field", field->name);
            coop_json_number(json, kind, "size_unit", field->threads_each);
        }
    }
}

void shape_hash_group(const Shape *shape, CoopHasher *hasher)
{
    coop_hasher_text(hasher, group_names[shape->group]);
    coop_hasher_number(hasher, shape_group_threads(shape));
    for (const GroupField *field = group_fields; field->name; field++)
        for (int i = 0; field->group == shape->group && !field->threads_each && i < field->count; i++)
            coop_hasher_number(hasher, numbers_of(shape, field)[i]);
    if (shape->group == GROUP_ROW)
        row_shape_hash(&shape->row, hasher);
}

const char *shape_size_field(const Shape *shape)
{
    for (const GroupField *field = group_fields; field->name; field++)
        if (field->group == shape->group && field->threads_each)
            return field->name;
    return "block_dim";
}
