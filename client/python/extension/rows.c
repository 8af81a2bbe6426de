/* What a compiled form may know of its arrays' shapes. coopclient._core.rows.fits draws the conclusions. */
#include "client/python/extension/extension.h"

enum { VECTOR_BYTES = 16, FEW_ROWS = 64, LONGEST_CLASS = 1 << 19, LONGEST_ROW = 1 << 30 };

static int64_t length_of(const CoopArgument *array)
{
    return array->rank > 0 ? array->shape[array->rank - 1] : 1;
}

RowFact rows_facts(const CoopArgument *array)
{
    /* A host array's copy begins with its lowest item, on a boundary. */
    bool is_copied = array->kind == COOP_ARGUMENT_HOST_ARRAY;
    int64_t length = length_of(array);
    uint64_t offsets = (is_copied ? 0 : (uintptr_t)array->data) | (uint64_t)(length * array->item_size);
    bool is_common = true;
    for (int axis = 0; axis < array->rank - 1; axis++) {
        int64_t stride = array->shape[axis] == 1 ? 0 : array->strides[axis];
        offsets |= (uint64_t)stride;
        is_common &= stride == 0;
    }
    bool is_dense = length <= 1 || array->strides[array->rank - 1] == array->item_size;
    return (is_dense ? ROWS_DENSE : 0) | (is_dense && offsets % VECTOR_BYTES == 0 ? ROWS_ALIGNED : 0) |
           (is_common ? ROWS_COMMON : 0);
}

int64_t rows_count(const CoopArgument *array)
{
    int64_t count = 1;
    for (int axis = 0; axis < array->rank - 1; axis++)
        count *= array->shape[axis];
    return count;
}

/* A thread spends time on places past a short row's end, where it takes items singly, and a long row takes
 * shared memory for them. So those have four classes to an octave, and the others two. */
RowLengths rows_length_class(const CoopArgument *array, RowFact facts)
{
    int64_t length = length_of(array);
    if (length > LONGEST_CLASS)
        return (RowLengths){LONGEST_CLASS + 1, length > LONGEST_ROW ? length : LONGEST_ROW};
    if (length <= 4)
        return length <= 2 ? (RowLengths){0, 2} : (RowLengths){3, 4};
    int64_t power = INT64_C(1) << (64 - __builtin_clzll((uint64_t)length - 1));
    bool is_short = power > 16 && power <= 4096 && !(facts & ROWS_ALIGNED);
    int64_t step = power == LONGEST_CLASS ? power / 2 : is_short || power > 32768 ? power / 8 : power / 4;
    int64_t longest = (length + step - 1) / step * step;
    return (RowLengths){longest - step + 1, longest};
}

int64_t rows_count_class(const CoopArgument *array)
{
    return rows_count(array) <= FEW_ROWS ? FEW_ROWS : 0;
}

void rows_add_to_key(CoopBytes *key, const CoopArgument *array, const CoopArgument *lead)
{
    RowFact facts = rows_facts(array);
    coop_bytes_append(key, &(char){(char)(lead ? facts : facts & ROWS_ALIGNED)}, 1);
    if (!lead)
        return;
    if (array == lead)
        coop_bytes_append(key, (int64_t[]){rows_length_class(lead, facts).longest, rows_count_class(lead)},
                          sizeof(int64_t[2]));
    for (int axis = 0; array != lead && axis < array->rank; axis++) {
        int64_t extent = array->shape[axis];
        int from_end = lead->rank - array->rank + axis;
        char likeness = (char)((extent == 1) | (axis < lead->rank && extent == lead->shape[axis]) << 1 |
                               (from_end >= 0 && extent == lead->shape[from_end]) << 2 |
                               (extent == (length_of(lead) + 1) / 2) << 3);
        coop_bytes_append(key, &likeness, 1);
    }
}
