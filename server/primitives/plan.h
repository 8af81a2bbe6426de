/* The inside of a Plan: plan.c decides, scratch.c adds up its shared memory, source.c writes the C++ and
 * manifest.c the JSON. */
#pragma once

#include "server/primitives/methods.h"
#include "server/primitives/row_layout.h"

typedef struct Footprint {
    uint64_t size;
    uint64_t align;
} Footprint;

/* One for each primitive of the bundle, in its order. */
typedef struct Function {
    const Primitive *primitive;
    Method method;
    Symbol symbol;
    char *declaration;
    size_t definition; /* the first function with this symbol; only that one is in the source */
    int region;        /* of internal scratch, or -1 */
    Footprint scratch; /* of one group; valid once the plan has its layout */
} Function;

struct Plan {
    const Bundle *bundle;
    unsigned capability;
    ImplementationKind implementation;
    char *source;
    char *header;
    bool has_layout;
    CoopDigest digest; /* of the bundle, its code and its target */
    /* These two only if the bundle has rows. */
    RowLayout row;
    Primitive *placed; /* its primitives, with the block and the items of that layout */
    const Shape *regions[BUNDLE_MAX_PRIMITIVES]; /* the group shape that each serves */
    size_t region_count;
    Function functions[];
};

/* scratch.c. A bound on the static shared memory of all regions. Needs the layout. */
uint64_t plan_shared_bytes(const Plan *plan);

/* Grows `footprint` to hold `other` at the same address. */
void footprint_overlay(Footprint *footprint, Footprint other);
uint64_t align_up(uint64_t size, uint64_t align);

/* constants.c. The request's numbers, as C++ for the header. */
void constants_print(CoopBytes *text, const Plan *plan);

/* row_source.c. For a bundle that has rows: the header's types, the type of the group, and what a primitive's
 * options have besides. */
void row_print_header(CoopBytes *text);
void row_print_group(CoopBytes *text, const Plan *plan);
void row_print_settings(CoopBytes *text, const Plan *plan, size_t index);
/* The group that one of its primitives is instantiated for. */
void row_print_view(CoopBytes *text, const Primitive *primitive);

/* row_manifest.c */
void row_describe(const Plan *plan, CoopJsonWriter *manifest);

/* As in device/own/look_back.cuh, `state` has a header, and for each tile a cell for every four bytes of a
 * value. */
enum { STATE_LINE = 128, STATE_CELL = 8, STATE_HEADER = 2 * STATE_LINE };
unsigned state_bytes_per_tile(const Primitive *primitive);

/* source.c. The parts of a unit. With a `scope`, the definitions find all else in the namespace of that name,
 * and may be pasted beside another bundle's. */
void source_print_includes(CoopBytes *text, const Plan *plan);
void source_print_types(CoopBytes *text, const Plan *plan);
void source_print_definitions(CoopBytes *text, const Plan *plan, const char *scope);
/* Each returns a new string, or NULL without memory. */
char *source_declaration(const Function *function, Abi abi);
char *source_extern_declaration(const Extern *function);
char *source_declarations(const Plan *plan, bool is_standalone);
char *source_unit(const Plan *plan);
