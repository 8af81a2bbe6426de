/* The members that only the manifest of a bundle with rows has. */
#include "server/primitives/plan.h"

static void add_launch(CoopJsonWriter *json, const RowLayout *layout)
{
    cJSON *launch = coop_json_object(json, json->root, "launch");
    coop_json_add(json, launch, "block_dim",
                  cJSON_CreateIntArray((int[]){(int)layout->block_threads, 1, 1}, 3));
    coop_json_add(json, launch, "cluster_dim",
                  layout->blocks > 1 ? cJSON_CreateIntArray((int[]){(int)layout->blocks, 1, 1}, 3)
                                     : cJSON_CreateNull());
    unsigned rows_per_block = layout->block_threads / layout->threads;
    coop_json_number(json, launch, "rows_per_block", rows_per_block);
    coop_json_number(json, launch, "shared_bytes", layout->shared_bytes);
    if (layout->resident)
        coop_json_number(json, launch, "resident_blocks", layout->resident);
    if (layout->sums == 0)
        return;
    coop_json_number(json, launch, "workspace_bytes", layout->workspace_bytes);
    coop_json_number(json, launch, "zeroed_bytes", layout->zeroed_bytes);
}

static void add_layout(CoopJsonWriter *json, cJSON *object, const RowLayout *layout)
{
    coop_json_string(json, object, "method", row_method_names[layout->method]);
    coop_json_number(json, object, "threads", layout->threads);
    coop_json_number(json, object, "blocks", layout->blocks);
    coop_json_number(json, object, "items", layout->items);
}

void row_describe(const Plan *plan, CoopJsonWriter *manifest)
{
    const RowLayout *layout = &plan->row;
    add_launch(manifest, layout);
    add_layout(manifest, coop_json_object(manifest, manifest->root, "row_layout"), layout);

    RowLayout rivals[ROW_MAX_RIVALS];
    size_t count = row_layout_rivals(plan->bundle, plan->capability, layout, rivals);
    cJSON *list = coop_json_array(manifest, manifest->root, "row_rivals");
    for (size_t i = 0; i < count; i++)
        add_layout(manifest, coop_json_object(manifest, list, NULL), &rivals[i]);

    cJSON *types = coop_json_object(manifest, manifest->root, "row_types");
    coop_json_number(manifest, types, "tiles", layout->fixed_tiles);
    coop_json_number(manifest, types, "coop_row", ROW_STATE_BYTES);
    coop_json_number(manifest, types, "coop_held", layout->held_bytes);
    coop_json_number(manifest, types, "coop_partial", layout->partial_bytes);
}
