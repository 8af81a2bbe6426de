/* What a request says of its rows. row_layout.h makes threads and items of it. */
#pragma once

#include "proto/digest.h"
#include "proto/fields.h"

enum { ROW_MAX_LENGTH = 1 << 30 };

#define ROW_FIELDS "row_length", "min_row_length", "row_count", "row_layout", "prechecked"

typedef enum RowMethod { ROW_ANY, ROW_HELD, ROW_STAGED, ROW_STREAMED } RowMethod;
extern const char *const row_method_names[];

/* 0 is what the request leaves open. */
typedef struct RowShape {
    int64_t length, min_length, count;
    bool prechecked; /* by the launcher: the launch, and each row's length, alignment and stride */
    int method;
    int64_t threads, blocks, items;
} RowShape;

/* Overwrites what `fields` gives. */
bool row_shape_read(const CoopFields *fields, RowShape *row);
/* For a primitive that `is_on_row`, or is not. */
bool row_shape_check_fields(const CoopFields *fields, const RowShape *row, bool is_on_row);
/* A field in which they differ, or NULL. */
const char *row_shape_difference(const RowShape *a, const RowShape *b);
void row_shape_describe(const RowShape *row, CoopJsonWriter *json, cJSON *request);
void row_shape_hash(const RowShape *row, CoopHasher *hasher);
