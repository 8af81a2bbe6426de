/* Reads a manifest's members leniently, since any release may have written it. */
#pragma once

#include "proto/fields.h"

/* "" unless it is a string. */
static inline const char *manifest_text(const cJSON *object, const char *name)
{
    const char *text = coop_json_text(object, name);
    return text ? text : "";
}

/* -1 unless it is a count. */
static inline int64_t manifest_count_in(const cJSON *value)
{
    int64_t count = -1;
    return coop_value_integer(value, &count) && count >= 0 ? count : -1;
}

static inline int64_t manifest_count(const cJSON *object, const char *name)
{
    return manifest_count_in(coop_json_member(object, name));
}

/* NULL unless it is a list. */
static inline const cJSON *manifest_list(const cJSON *object, const char *name)
{
    const cJSON *member = coop_json_member(object, name);
    return cJSON_IsArray(member) ? member : NULL;
}

/* Zeroed room for each element of `list`; NULL only without memory. */
static inline void *manifest_room_for(const cJSON *list, size_t size)
{
    return calloc((size_t)cJSON_GetArraySize(list) + 1, size);
}
