/* One validated, canonical primitive. */
#pragma once

#include "server/primitives/family.h"
#include "server/primitives/row_shape.h"

/* The fields that a bundle can state once for all of its primitives. */
struct Shape {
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
};

#define SHAPE_FIELDS                                                                                         \
    "block_dim", "group", "warp_width", "warps_per_group", "first_barrier", "cluster_dim", "exhaustive",     \
        "dtype", "items_per_thread", "implementation", "checks", "aligned", ROW_FIELDS

extern const char *const implementation_choices[], *const checks_choices[];

/* An option that does not apply to the group holds its default. */
typedef struct Value {
    int number; /* a flag, a number, or the index of a choice */
    Dtype dtype;
    Symbol function; /* the caller's, or empty */
    bool has_state;  /* that function takes a last void * */
} Value;

struct Primitive {
    const Family *family;
    Shape shape;
    Value values[FAMILY_MAX_OPTIONS]; /* in the order of the family's options */
    unsigned with;                    /* bit i: the family's parameter i was asked for */
    bool caller_storage;
    bool auto_sync;
    Symbol symbol; /* the caller's choice, or empty */

    /* Only for errors: where it stands in the request, and which SHAPE_FIELDS the bundle gave it. */
    char pointer[24];
    unsigned inherited;
};

/* shape.c */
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
/* The field that sets how many threads the group has. */
const char *shape_size_field(const Shape *shape);
unsigned shape_block_threads(const Shape *shape);
unsigned shape_group_threads(const Shape *shape);
/* The most registers a thread with which a block of so many threads can be launched. */
unsigned block_max_registers(unsigned threads);
/* The most shared memory that a block can have, static and dynamic together. */
unsigned max_shared_bytes(unsigned capability);
/* A group's threads within one block, and how many groups have threads there. */
unsigned shape_local_threads(const Shape *shape);
unsigned shape_instances(const Shape *shape);
/* Whether some of the block's threads are in no group. */
bool shape_leaves_over(const Shape *shape);

/* parse.c. `other_fields` may stand beside the primitive's own. */
bool primitive_parse(const CoopFields *fields, const Shape *defaults, const char *const *other_fields,
                     Primitive *primitive);
/* Whether some primitive has a field of this name. */
bool primitive_has_field(const char *name);

/* options.c */
Value option_default(const Option *option);
bool option_read(const CoopFields *fields, const Option *option, Value *value);
bool option_is_default(const Option *option, const Value *value);
/* NULL for the caller's function, and for an option that has no choices. */
const Choice *option_choice(const Option *option, const Value *value);
void option_describe(const Option *option, const Value *value, CoopJsonWriter *json, cJSON *parent,
                     const char *name);
void option_hash(const Option *option, const Value *value, CoopHasher *hasher);

/* rules.c */
bool primitive_check(const Primitive *primitive, CoopProblem *problem);
/* Blames field `name`, where the request gave it. Returns false. */
bool primitive_refuse(const Primitive *primitive, CoopProblem *problem, CoopCode code, const char *name,
                      const char *format, ...) PRINTF_LIKE(5);

/* primitive.c. Options and parameters are named as in the family's tables. */
const Value *primitive_value(const Primitive *primitive, const char *option);
bool primitive_chose(const Primitive *primitive, const char *option, const char *choice);
bool primitive_with(const Primitive *primitive, const char *param);
/* The elements of an extent that is not unbounded. */
unsigned primitive_count(const Primitive *primitive, const Extent *extent);
/* What the function that an option holds works on. */
Dtype primitive_operand(const Primitive *primitive, const Option *option);
/* The dtype of what a load or a store finds in memory; of any other primitive, its own. */
Dtype primitive_memory_dtype(const Primitive *primitive);
unsigned primitive_tile(const Primitive *primitive);
bool family_has_scratch(const Family *family, Group group);
bool primitive_uses_scratch(const Primitive *primitive);
/* Whether the function ends with its group's barrier. */
bool primitive_syncs(const Primitive *primitive);

/* The field that asks for what the family's code on CUB lacks, or NULL. */
const char *primitive_beyond_cub(const Primitive *primitive);

/* Whether the options allow the parameter, and whether the function really takes it. */
bool primitive_allows(const Primitive *primitive, const Param *param);
bool primitive_takes(const Primitive *primitive, const Param *param);
Dtype primitive_param_dtype(const Primitive *primitive, const Param *param);

/* Leaves out the symbol, and whatever holds its default: an option added later changes no earlier digest. */
CoopDigest primitive_digest(const Primitive *primitive);
/* Adds the canonical fields to `request`. */
void primitive_describe(const Primitive *primitive, CoopJsonWriter *json, cJSON *request);
