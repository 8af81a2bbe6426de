/* What the ops with an operator share. Floating-point terms are chosen so that no grouping of them rounds,
 * which lets results be compared bit for bit, with no tolerance for a lost item to hide in. */
#pragma once

#include "tests/gpu/model/family.h"

#define OPERATORS "operator=|product|min|max|bit_and|bit_or|bit_xor|affine|matrix|argmax stateful "

bool fold_allows(const Spec *spec);

/* One of at most call->tile + 1 terms of call->dtype. */
Value draw_term(const Call *call, int index);
/* Draws the valid items, and the values that stand in front of them. */
void prepare_fold(Call *call);

Value combine(const Call *call, Value a, Value b);
/* `from_zero`: whether an exclusive sum's 0 may be among its terms. */
void expect_folded(const Call *call, Name name, int index, Value value, bool from_zero);
void expect_in_every_thread(const Call *call, Name name, Value value, bool from_zero);
