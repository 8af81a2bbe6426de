#include "server/primitives/row_shape.h"

#include <stdio.h>

enum { MOST_THREADS = 1024, MOST_BLOCKS = 16, MOST_ITEMS = 16 };

#define MOST_ROWS (INT64_C(1) << 40)

const char *const row_method_names[] = {"auto", "held", "staged", "streamed", NULL};

static bool check_layout(const CoopFields *fields, const RowShape *row)
{
    if (row->threads > 32 ? row->threads % 32 : row->threads & (row->threads - 1))
        return coop_fail_field(fields->problem, COOP_CODE_INVALID_VALUE, fields->pointer, "threads",
                               "must be 1, 2, 4, 8, 16 or a multiple of 32, got %d", (int)row->threads);
    if (row->items & (row->items - 1))
        return coop_fail_field(fields->problem, COOP_CODE_INVALID_VALUE, fields->pointer, "items",
                               "must be 1, 2, 4, 8 or 16, got %d", (int)row->items);
    if (row->blocks > 1 && row->threads && row->threads <= 32)
        return coop_fail_field(fields->problem, COOP_CODE_INVALID_VALUE, fields->pointer, "threads",
                               "must be 64 or more for a row on several blocks, got %d", (int)row->threads);
    return true;
}

static bool read_layout(const CoopFields *parent, RowShape *row)
{
    static const char *const known[] = {"method", "threads", "blocks", "items", NULL};
    char pointer[64];
    snprintf(pointer, sizeof pointer, "%s/row_layout", parent->pointer);
    CoopFields fields = {coop_json_member(parent->object, "row_layout"), pointer, parent->problem};
    if (!fields.object)
        return true;
    row->method = ROW_ANY;
    row->threads = row->blocks = row->items = 0;
    return coop_fields_check(&fields, known) &&
           coop_fields_choice(&fields, "method", row_method_names, &row->method) &&
           coop_fields_integer(&fields, "threads", 1, MOST_THREADS, &row->threads) &&
           coop_fields_integer(&fields, "blocks", 1, MOST_BLOCKS, &row->blocks) &&
           coop_fields_integer(&fields, "items", 1, MOST_ITEMS, &row->items) && check_layout(&fields, row);
}

bool row_shape_read(const CoopFields *fields, RowShape *row)
{
    return coop_fields_integer(fields, "row_length", 1, ROW_MAX_LENGTH, &row->length) &&
           coop_fields_integer(fields, "min_row_length", 0, ROW_MAX_LENGTH, &row->min_length) &&
           coop_fields_bool(fields, "prechecked", &row->prechecked) &&
           coop_fields_integer(fields, "row_count", 1, MOST_ROWS, &row->count) && read_layout(fields, row);
}

static bool check_absent(const CoopFields *fields, const char *const *names, const char *reason)
{
    for (; *names; names++)
        if (coop_json_member(fields->object, *names))
            return coop_fail_field(fields->problem, COOP_CODE_INAPPLICABLE_FIELD, fields->pointer, *names,
                                   "%s", reason);
    return true;
}

bool row_shape_check_fields(const CoopFields *fields, const RowShape *row, bool is_on_row)
{
    if (!is_on_row)
        return check_absent(fields, (const char *const[]){ROW_FIELDS, NULL},
                            "applies only with \"group\": \"row\"");
    if (!row->length)
        return coop_fields_require(fields, "row_length", "4096, the most items that a row has");
    return row->min_length <= row->length ||
           coop_fail_field(fields->problem, COOP_CODE_INVALID_VALUE, fields->pointer, "min_row_length",
                           "must be at most row_length, which is %d, got %d", (int)row->length,
                           (int)row->min_length);
}

static bool has_layout(const RowShape *row)
{
    return row->method || row->threads || row->blocks || row->items;
}

const char *row_shape_difference(const RowShape *a, const RowShape *b)
{
    if (a->length != b->length)
        return "row_length";
    if (a->min_length != b->min_length)
        return "min_row_length";
    if (a->prechecked != b->prechecked)
        return "prechecked";
    if (a->count != b->count)
        return "row_count";
    bool is_same =
        a->method == b->method && a->threads == b->threads && a->blocks == b->blocks && a->items == b->items;
    return is_same ? NULL : "row_layout";
}

static void add_if_given(CoopJsonWriter *json, cJSON *parent, const char *name, int64_t number)
{
    if (number)
        coop_json_number(json, parent, name, (double)number);
}

void row_shape_describe(const RowShape *row, CoopJsonWriter *json, cJSON *request)
{
    add_if_given(json, request, "row_length", row->length);
    add_if_given(json, request, "min_row_length", row->min_length);
    add_if_given(json, request, "row_count", row->count);
    if (row->prechecked)
        coop_json_bool(json, request, "prechecked", true);
    if (!has_layout(row))
        return;
    cJSON *layout = coop_json_object(json, request, "row_layout");
    coop_json_string(json, layout, "method", row_method_names[row->method]);
    add_if_given(json, layout, "threads", row->threads);
    add_if_given(json, layout, "blocks", row->blocks);
    add_if_given(json, layout, "items", row->items);
}

void row_shape_hash(const RowShape *row, CoopHasher *hasher)
{
    const int64_t numbers[] = {row->length,  row->min_length, row->prechecked, row->count,
                               row->threads, row->blocks,     row->items};
    coop_hasher_text(hasher, row_method_names[row->method]);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        coop_hasher_number(hasher, numbers[i]);
}
