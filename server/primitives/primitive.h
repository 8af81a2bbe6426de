/* One validated, canonical primitive. */
#pragma once

#include "server/primitives/family.h"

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

/* group_rules.c. The second takes groups of one kind, and refuses the later. */
bool group_check(const Primitive *primitive, CoopProblem *problem);
bool group_check_pair(const Primitive *earlier, const Primitive *later, CoopProblem *problem);

/* primitive.c. Options and parameters are named as in the family's tables. */
/* Blames field `name`, where the request gave it. Returns false. */
bool primitive_refuse(const Primitive *primitive, CoopProblem *problem, CoopCode code, const char *name,
                      const char *format, ...) PRINTF_LIKE(5);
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
