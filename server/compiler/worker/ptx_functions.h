/* Steps through the kernels and functions that PTX defines, and reads what device code has marked in them. */
#pragma once

#include "proto/bytes.h"

/* Each is a comment that device code writes, followed by a shape or a register. */
#define PTX_BLOCK_MARK "// coopd block "
#define PTX_CLUSTER_MARK "// coopd cluster "
#define PTX_ROWS_MARK "// coopd rows " /* the rows of a block, and its dynamic shared bytes */
#define PTX_SUMS_MARK "// coopd sums " /* a block's bytes of workspace, and how many of those are zeroed */
#define PTX_WORKSPACE_MARK "// coopd workspace "
#define PTX_STATE_MARK "// coopd state "

/* It points into the PTX. */
typedef struct PtxFunction {
    bool is_kernel;
    const char *name;
    size_t name_length;
    const char *body; /* its opening brace; the parameters and the bounds lie between the name and this */
    const char *end;
} PtxFunction;

typedef struct PtxShape {
    unsigned long x, y, z;
} PtxShape;

/* Finds the first one from `*rest` on, and moves that past it. */
bool ptx_next_function(const char **rest, PtxFunction *function);

size_t ptx_name_length(const char *name);
/* Where `word` first ends between `text` and `end`, or NULL. */
const char *ptx_after(const char *text, const char *end, const char *word);
/* Reads the one to three numbers after that. Returns where they end. */
const char *ptx_find_shape(const char *text, const char *end, const char *word, PtxShape *shape);

/* The place of the parameter that `operand`, in the function's body, is a plain copy of; or -1. */
int ptx_parameter_behind(const PtxFunction *function, const char *operand);
