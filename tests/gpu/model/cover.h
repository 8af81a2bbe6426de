/* Chooses specs so that, within each op, every two option values that may go together do. */
#pragma once

#include "tests/gpu/model/family.h"

enum { MAX_AXES = 28, MAX_VALUES = 20 };

typedef struct Axis {
    Name name;
    int count;
    char values[MAX_VALUES][WORD_SIZE];
} Axis;

/* Reads a family's options and the common ones, and returns their number. */
int family_axes(int family, Axis axes[MAX_AXES]);

/* Appends the family's specs, the crossed ones too. Each seed gives another choice. The pairs that CUB has
 * code for are met without the options that it lacks, since those often bring other device code. */
void cover_family(Specs *specs, int family, uint64_t seed);
