/* status and stop. */
#include "client/coopctl/commands.h"

#include <string.h>

static void print_toolchains(FILE *out, const cJSON *info)
{
    const cJSON *toolchains = coop_json_member(info, "toolchains");
    const cJSON *toolchain = NULL;
    cJSON_ArrayForEach (toolchain, toolchains)
        fprintf(out, "toolkit   %s: NVRTC %s, CCCL %s, id %s%s\n", member_text(toolchain, "path"),
                member_text(toolchain, "nvrtc"), member_text(toolchain, "cccl"), member_text(toolchain, "id"),
                cJSON_IsTrue(coop_json_member(toolchain, "default")) ? " (default)" : "");
    if (cJSON_GetArraySize(toolchains) == 0)
        fputs("toolkit   none: only stored answers are served\n", out);

    const cJSON *profile = NULL;
    cJSON_ArrayForEach (profile, coop_json_member(info, "profiles"))
        fprintf(out, "profile   %s on NVRTC %s: %s\n", member_text(profile, "arch"),
                member_text(profile, "nvrtc"), member_text(profile, "state"));
}

static void print_tier(FILE *out, const cJSON *tier)
{
    fprintf(out, "tier      %s%s", member_text(tier, "name"),
            cJSON_IsFalse(coop_json_member(tier, "available")) ? " (unavailable)" : "");
    const char *separator = ": ";
    const cJSON *member = NULL;
    cJSON_ArrayForEach (member, tier) {
        if (!member->string || member == coop_json_member(tier, "name") ||
            member == coop_json_member(tier, "available"))
            continue;
        const char *unit = strstr(member->string, "_bytes");
        if (strcmp(member->string, "bytes") == 0) {
            fprintf(out, "%ssize %s", separator, phrase_size(member->valuedouble).text);
        } else if (unit && cJSON_IsNumber(member)) {
            fprintf(out, "%s%.*s %s", separator, (int)(unit - member->string), member->string,
                    phrase_size(member->valuedouble).text);
        } else {
            fprintf(out, "%s%s ", separator, member->string);
            print_value(out, member, " ");
        }
        separator = ", ";
    }
    fputc('\n', out);
}

/* How many answers came from each source. */
static void print_answers(FILE *out, const cJSON *answers)
{
    for (const cJSON *source = cJSON_IsObject(answers) ? answers->child : NULL; source; source = source->next)
        fprintf(out, "%s%.0f %s%s", source == answers->child ? "answers   " : ", ", source->valuedouble,
                source->string, source->next ? "" : "\n");
}

CoopError *command_status(Session *session)
{
    AUTO_JSON cJSON *info = NULL;
    AUTO_ERROR CoopError *error = session_get(session, "/v1/info", &info);
    if (error && error->status == COOP_ERROR_UNREACHABLE)
        return error_new(error->status, error->code, "no daemon answers: %s", error->message);
    if (!error && session->json)
        return session_print_json(session, info);
    if (error)
        return TAKE(error);

    FILE *out = session->report;
    fprintf(out, "coopd     %s (build %s), pid %.0f, up %s, %s, %s\n", member_text(info, "version"),
            member_text(info, "build"), member_number(info, "pid"),
            phrase_duration(member_number(info, "uptime_seconds")).text,
            phrase_count((size_t)member_number(info, "workers"), "worker").text,
            cJSON_IsTrue(coop_json_member(info, "ready")) ? "ready" : "warming up");
    print_toolchains(out, info);
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, coop_json_member(info, "gpus"))
        fprintf(out, "gpu       %s (%s)\n", member_text(item, "name"), member_text(item, "arch"));
    cJSON_ArrayForEach (item, coop_json_member(info, "tiers"))
        print_tier(out, item);
    const cJSON *sandbox = coop_json_member(info, "sandbox");
    fprintf(out, "sandbox   %s: %s\n",
            cJSON_IsTrue(coop_json_member(sandbox, "enforced")) ? "enforced" : "not enforced",
            member_text(sandbox, "detail"));
    print_answers(out, coop_json_member(info, "answers"));
    return NULL;
}

CoopError *command_stop(Session *session)
{
    AUTO_ERROR CoopError *error = session_connect(session);
    CoopStatus status = error ? error->status : coop_stop(session->client, &error);
    if (status != COOP_OK && status != COOP_ERROR_UNREACHABLE)
        return TAKE(error);
    if (session->json)
        fprintf(session->report, "{\"stopped\":%s}\n", error ? "false" : "true");
    else if (error)
        fprintf(session->report, "No daemon to stop: %s\n", error->message);
    else
        fputs("Stopped.\n", session->report);
    return NULL;
}
