/* primitives [OP]: the daemon's catalogue of ops, for people. */
#include "client/coopctl/commands.h"
#include "proto/fields.h"

#include <string.h>

enum { MOST_NAMES = 256 };

/* Prints `before`, the member and `after`, unless the member is absent or an empty list. */
static void print_member(FILE *out, const char *before, const cJSON *object, const char *name,
                         const char *after)
{
    const cJSON *member = coop_json_member(object, name);
    if (!member || (cJSON_IsArray(member) && !member->child))
        return;
    fputs(before, out);
    print_value(out, member, ", ");
    fputs(after, out);
}

static void print_narrower_groups(FILE *out, const cJSON *inner, const cJSON *outer)
{
    if (!cJSON_Compare(coop_json_member(inner, "groups"), coop_json_member(outer, "groups"), true))
        print_member(out, " (", inner, "groups", " only)");
}

static void print_option(FILE *out, const cJSON *op, const cJSON *option)
{
    fprintf(out, "  %-18s %s", member_text(option, "name"), member_text(option, "summary"));
    print_narrower_groups(out, option, op);
    fprintf(out, "\n%21s", "");
    const cJSON *choices = coop_json_member(option, "choices");
    const cJSON *choice = NULL;
    cJSON_ArrayForEach (choice, choices) {
        fputs(member_text(choice, "name"), out);
        print_narrower_groups(out, choice, option);
        fputs(choice->next ? ", " : "", out);
    }
    if (strcmp(member_text(option, "type"), "function") == 0)
        fprintf(out, "%s{\"symbol\": NAME}", cJSON_GetArraySize(choices) ? ", or " : "");
    else if (!choices)
        fputs(member_text(option, "type"), out);
    print_member(out, " from ", option, "minimum", "");
    print_member(out, " to ", option, "maximum", "");
    print_member(out, "; default ", option, "default", "");
    fputs(cJSON_IsTrue(coop_json_member(option, "required")) ? "; required\n" : "\n", out);
}

static void print_params(FILE *out, const cJSON *op, bool optional, const char *heading)
{
    const cJSON *param = NULL;
    cJSON_ArrayForEach (param, coop_json_member(op, "params")) {
        if ((bool)cJSON_IsTrue(coop_json_member(param, "optional")) != optional)
            continue;
        fprintf(out, "%s  %-18s %s\n%21s%s %s", heading, member_text(param, "name"),
                member_text(param, "summary"), "", member_text(param, "direction"),
                member_text(param, "dtype"));
        heading = "";
        if (cJSON_IsTrue(coop_json_member(param, "pointer"))) {
            print_member(out, "[", param, "count", "]");
            fputs(" by pointer", out);
        }
        print_member(out, "; ", param, "range", "");
        print_member(out, "; needs ", param, "needs", "");
        print_member(out, "; not with ", param, "excludes", "");
        print_member(out, " unless with ", param, "unless", "");
        print_member(out, "; of ", param, "dtype_override", " if that is given");
        print_member(out, "; only with ", coop_json_member(param, "when"), "option", "");
        print_member(out, " ", coop_json_member(param, "when"), "choices", "");
        fputc('\n', out);
    }
}

static void print_group_fields(FILE *out, const cJSON *op)
{
    const cJSON *fields = NULL;
    cJSON_ArrayForEach (fields, coop_json_member(op, "group_fields")) {
        fprintf(out, "%9sfor group %s: ", "", fields->string);
        print_value(out, fields, ", ");
        fputc('\n', out);
    }
}

static void print_op(FILE *out, const cJSON *op, const char *fields)
{
    fprintf(out, "%s: %s\n\n", member_text(op, "op"), member_text(op, "summary"));
    print_member(out, "Aliases  ", op, "aliases", "\n");
    print_member(out, "Groups   ", op, "groups", "\n");
    print_member(out, "Dtypes   ", op, "dtypes", "\n");
    print_member(out, "Tile     at most ", op, "max_tile", " items\n");
    fprintf(out, "Fields   %s\n", fields);
    print_group_fields(out, op);
    const cJSON *options = coop_json_member(op, "options");
    fputs(cJSON_GetArraySize(options) ? "\nOptions\n" : "", out);
    const cJSON *option = NULL;
    cJSON_ArrayForEach (option, options)
        print_option(out, op, option);
    print_params(out, op, false, "\nParameters\n");
    print_params(out, op, true, "\nFurther parameters, if named in \"with\"\n");
    print_member(out, "\nWith {\"symbol\": NAME, \"state\": true}, a last parameter void *", op,
                 "state_param", " is passed on to NAME.\n");
    print_member(out, "\nExample\n  ", op, "example", "\n");
}

static CoopError *find_op(const cJSON *ops, const char *typed, const cJSON **found)
{
    const char *names[MOST_NAMES + 1] = {0};
    const cJSON *owners[MOST_NAMES];
    size_t count = 0;
    const cJSON *op = NULL;
    cJSON_ArrayForEach (op, ops) {
        const cJSON *aliases = coop_json_member(op, "aliases");
        for (int i = -1; i < cJSON_GetArraySize(aliases) && count < MOST_NAMES; i++) {
            const char *name =
                i < 0 ? coop_json_text(op, "op") : cJSON_GetStringValue(cJSON_GetArrayItem(aliases, i));
            owners[count] = op;
            names[count++] = name ? name : "";
        }
    }
    int index = coop_word_index(typed, names);
    if (index >= 0) {
        *found = owners[index];
        return NULL;
    }
    const char *nearest = coop_word_nearest(typed, names);
    return nearest ? error_argument("there is no op \"%.80s\"; did you mean \"%s\"?", typed, nearest)
                   : error_argument("there is no op \"%.80s\"; `coopctl primitives` lists them", typed);
}

static void list_ops(FILE *out, const cJSON *ops)
{
    const cJSON *op = NULL;
    cJSON_ArrayForEach (op, ops) {
        fprintf(out, "%-20s %s", member_text(op, "op"), member_text(op, "summary"));
        print_member(out, " (also ", op, "aliases", ")");
        fputc('\n', out);
    }
}

/* A name may be an op on tiles, one on rows, or both. */
static CoopError *describe(Session *session, const cJSON *on_tiles, const cJSON *on_rows)
{
    const cJSON *tile_op = NULL, *row_op = NULL;
    CoopError *error = find_op(on_tiles, session->arguments.words[0], &tile_op);
    coop_error_free(find_op(on_rows, session->arguments.words[0], &row_op));
    if (error && !row_op)
        return error;
    coop_error_free(error);
    if (session->json)
        return session_print_json(session, tile_op ? tile_op : row_op);
    if (tile_op)
        print_op(session->report, tile_op,
                 "block_dim, dtype, items_per_thread, group, with, storage, auto_sync, symbol");
    fputs(tile_op && row_op ? "\nOn a row\n\n" : "", session->report);
    if (row_op)
        print_op(session->report, row_op,
                 "group, row_length, min_row_length, row_count, row_layout, aligned, dtype, with, symbol");
    return NULL;
}

CoopError *command_primitives(Session *session)
{
    AUTO_JSON cJSON *catalogue = NULL;
    CoopError *error = session_get(session, "/v1/primitives", &catalogue);
    const cJSON *on_tiles = coop_json_member(catalogue, "primitives");
    const cJSON *on_rows = coop_json_member(catalogue, "row_primitives");
    if (error || session->arguments.word_count)
        return error ? error : describe(session, on_tiles, on_rows);
    if (session->json)
        return session_print_json(session, catalogue);
    list_ops(session->report, on_tiles);
    fputs("\nOn a row\n", session->report);
    list_ops(session->report, on_rows);
    fputs("\n`coopctl primitives OP` gives an op's options and parameters.\n", session->report);
    return NULL;
}
