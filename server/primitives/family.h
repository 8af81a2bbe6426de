/* A family is data: its options, its parameters and the name of its device code. Parsing, the canonical form,
 * the key, signatures, scratch, barriers, range checks and the catalogue are all derived from it.
 *
 * What a release has published is fixed for ever: names, defaults, and the order of options and parameters,
 * which digests and signatures follow. New ones go at the end. Every list ends with NULL or a NULL name. */
#pragma once

#include "server/primitives/shape.h"
#include "server/primitives/symbol.h"

enum { FAMILY_MAX_OPTIONS = 8, FAMILY_MAX_PARAMS = 16 };

typedef struct Primitive Primitive;

typedef struct Choice {
    const char *name;
    Ability needs;     /* of the group, here and below */
    DtypeKind dtypes;  /* 0 for all */
    bool storage_free; /* the primitive then has no scratch and no barrier */
    bool cub_only;     /* it names one of CUB's algorithms, which coopd's own code does not stand in for */
    /* Set if this choice needs a block of whole warps: the choice to use without one. */
    const char *without_whole_warps;
} Choice;

/* The device code reads a choice, a flag or a number as O::name, and a dtype or a function as O::name_t. */
typedef enum OptionKind {
    OPTION_CHOICE,
    OPTION_FLAG,
    OPTION_NUMBER,
    OPTION_DTYPE,
    OPTION_OPERATOR, /* a choice among coop::op, or the caller's function from two items to an item */
    OPTION_TEST,     /* likewise, from two items to a byte */
} OptionKind;

typedef struct Option {
    const char *name;
    OptionKind kind;
    const char *summary;
    Ability needs;
    bool required;
    bool own_only;           /* code on CUB has only the default */
    const char *device_name; /* in place of a name that C++ reserves */

    const Choice *choices;   /* the first is the default */
    const char *device_enum; /* OPTION_CHOICE: an enum class in namespace coop, with the choices' names */
    const char *operand;     /* a function: the option that holds its dtype, or NULL for the primitive's */

    int fallback; /* the default of a flag or a number */
    int lowest, highest;

    const char *fallback_dtype; /* NULL if the option may stay absent */
    DtypeKind dtypes;           /* 0 for all */
} Option;

typedef enum Direction { DIRECTION_IN, DIRECTION_OUT, DIRECTION_INOUT } Direction;
extern const char *const direction_names[];

/* How many elements a pointer addresses. */
typedef struct Extent {
    const char *formula;
    bool unbounded;    /* memory that the whole group addresses */
    const char *field; /* items_per_thread, a numeric option, or NULL for one element */
    bool as_bits;      /* 2 to the power of that field */
    bool spread;       /* over the group's threads, rounding up */
} Extent;

/* A parameter that goes by value traps outside its range. */
typedef struct Range {
    const char *formula;
    int64_t lowest;
    int64_t (*highest)(const Primitive *primitive);
    bool absent_is_highest; /* what the device code gets when it is not asked for; otherwise `lowest` */
    bool mirrored;          /* it reaches as far below zero as above */
} Range;

typedef struct Param {
    const char *name;
    const char *summary;
    const char *dtype; /* a dtype, an option that holds one, or NULL for the primitive's */
    Direction direction;
    const Extent *extent;       /* NULL for a `long long` by value */
    const Range *range;         /* NULL if any value will do */
    const char *dtype_override; /* an option that, if given, holds its dtype instead */
    bool untyped;               /* a void * */
    bool own_only;              /* code on CUB does not take it */
    bool flags;                 /* only whether an element is 0 counts */
    bool filled;                /* an output that a frontend takes from its caller, and does not make */

    bool optional; /* asked for in `with`; these come last, but for the functions' state */
    const char *needs, *excludes;
    const char *unless; /* with this one, it excludes nothing */

    bool for_functions; /* it exists only if one of the caller's functions has state */

    /* It exists only if this option is given, and then only for these choices, if any are listed. */
    const char *when;
    const char *when_choices[3];
} Param;

/* template <class G, class T, int I, class O> struct, with a type Scratch and run(Scratch *, every parameter
 * in order). O::with_name tells whether an optional one was asked for. */
typedef struct DeviceCode {
    const char *header;        /* below device/; NULL if there is no such code */
    const char *template_name; /* in namespace coop */
} DeviceCode;

/* What an op does to a row, as far as its layout depends on that. From ROW_REDUCES on, its threads meet. */
typedef enum RowRole {
    ROW_OTHER,
    ROW_LOADS,
    ROW_READS,
    ROW_STORES,
    ROW_OPENS_SUM,
    ROW_REDUCES,
    ROW_SCANS,
    ROW_SELECTS
} RowRole;

typedef struct Family {
    const char *op;
    const char *sum_alias; /* another name for the op with the operator "sum" */
    const char *summary;
    const char *example; /* a request without its arch, as JSON with ' for " */

    /* Own code serves every primitive. `cub` may be absent, and serves only those in which CUB's code would
     * run. */
    DeviceCode own, cub;
    bool (*suits_cub)(const Primitive *primitive); /* NULL if groups and `own_only` tell that */
    /* Other own code for some primitives, so that the rest need not parse it. NULL, or gives NULL for `own`.
     */
    const DeviceCode *(*variant)(const Primitive *primitive);

    Ability needs;
    bool only_shuffles;   /* within one warp, so that it has no scratch and no barrier there */
    bool takes_any_width; /* of a logical warp */
    bool typeless;        /* it has no items, and ignores dtype and items_per_thread */
    bool looks_back;      /* it takes the state of a look-back, whose size the manifest gives */
    bool takes_aligned;   /* on tiles; every op on a row does */
    bool is_local;        /* it is each thread's own, so it needs no block_dim and serves rows too */
    RowRole on_row;
    DtypeKind dtypes;  /* 0 for all */
    unsigned max_tile; /* 0 for no limit of its own */
    const Option *options[FAMILY_MAX_OPTIONS + 1];
    const Param *params[FAMILY_MAX_PARAMS + 1];

    /* Rules that the tables cannot state, or NULL. Refuses with primitive_refuse. */
    bool (*check)(const Primitive *primitive, CoopProblem *problem);
} Family;

/* An op on a row is another family than its namesake on tiles. */
extern const Family *const families[], *const row_families[];

/* -1 if the family has none of that name. */
int family_option_index(const Family *family, const char *name);
int family_param_index(const Family *family, const char *name);
