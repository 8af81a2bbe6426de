/* A primitive's group, block and items. */
#pragma once

#include "server/primitives/dtype.h"
#include "server/primitives/group.h"
#include "server/primitives/row_shape.h"

enum { MAX_ITEMS_PER_THREAD = 256 };

/* The fields that a bundle can state once for all of its primitives. */
typedef struct Shape {
    unsigned block_dim[3]; /* zeros until given */
    Group group;
    unsigned warp_width, warps_per_group, first_barrier, cluster_dim[3]; /* each for one kind of group */
    bool exhaustive; /* no thread may be left over; it only decides what is refused */
    RowShape row;
    bool aligned; /* false where it means nothing */
    Dtype dtype;
    unsigned items_per_thread;
    bool wants_cub; /* "implementation": "cub" */
    bool explains;  /* "checks": "explain" */
} Shape;

#define SHAPE_FIELDS                                                                                         \
    "block_dim", "group", "warp_width", "warps_per_group", "first_barrier", "cluster_dim", "exhaustive",     \
        "dtype", "items_per_thread", "implementation", "checks", "aligned", ROW_FIELDS

extern const char *const implementation_choices[], *const checks_choices[];

Shape shape_default(void);
/* Overwrites what `fields` gives. */
bool shape_read(const CoopFields *fields, Shape *shape);
/* Whether `fields`, a primitive's, give nothing that is for another kind of group, and nothing is missing. */
bool shape_check_fields(const CoopFields *fields, const Shape *shape);
/* Adds the fields of the shape's kind of group. */
void shape_describe_group(const Shape *shape, CoopJsonWriter *json, cJSON *request);
void shape_hash_group(const Shape *shape, CoopHasher *hasher);
/* The names of the fields that only one kind has, for each kind that meets `needs`. */
void shape_list_group_fields(Ability needs, CoopJsonWriter *json, cJSON *by_group);
/* Adds the fields that only this kind of group has, and which of them is its size. */
void shape_describe_kind(Group group, CoopJsonWriter *json, cJSON *kind);
/* The field that sets how many threads the group has. */
const char *shape_size_field(const Shape *shape);
unsigned shape_block_threads(const Shape *shape);
unsigned shape_group_threads(const Shape *shape);
/* Whether that is a power of two. */
bool shape_halves_evenly(const Shape *shape);
/* The most registers a thread with which a block of so many threads can be launched. */
unsigned block_max_registers(unsigned threads);
/* The most shared memory that a block can have, static and dynamic together. */
unsigned max_shared_bytes(unsigned capability);
/* A group's threads within one block, and how many groups have threads there. */
unsigned shape_local_threads(const Shape *shape);
unsigned shape_instances(const Shape *shape);
/* Whether some of the block's threads are in no group. */
bool shape_leaves_over(const Shape *shape);
