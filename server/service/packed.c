#include "server/service/packed.h"

#include "server/primitives/symbol.h"

static char *refuse(const CoopRecord *record, CoopProblem *problem)
{
    coop_fail(problem, COOP_CODE_INTERNAL,
              "the pack's record %s does not describe these primitives; make the pack again",
              coop_digest_hex(&record->key).text);
    return NULL;
}

static cJSON *read_manifest(const CoopRecord *record, CoopProblem *problem)
{
    cJSON *manifest = coop_json_parse(record->manifest, record->manifest_size, problem);
    if (!manifest && problem->code != COOP_CODE_OUT_OF_MEMORY)
        refuse(record, problem);
    return manifest;
}

static char *or_out_of_memory(char *text, CoopProblem *problem)
{
    if (!text)
        coop_fail_memory(problem);
    return text;
}

char *packed_header(const CoopRecord *record, unsigned *max_registers, CoopProblem *problem)
{
    AUTO_JSON cJSON *manifest = read_manifest(record, problem);
    const cJSON *registers = coop_json_member(manifest, "max_registers");
    if (cJSON_IsNumber(registers))
        *max_registers = (unsigned)registers->valueint;
    if (!manifest)
        return NULL;
    const char *header = coop_json_text(manifest, "header");
    return header ? or_out_of_memory(strdup(header), problem) : refuse(record, problem);
}

static bool read_symbols(const cJSON *manifest, size_t count, const char **symbols)
{
    const cJSON *list = coop_json_member(manifest, "primitives");
    const cJSON *primitive = cJSON_IsArray(list) ? list->child : NULL;
    for (size_t i = 0; i < count; i++, primitive = primitive->next) {
        symbols[i] = primitive ? coop_json_text(primitive, "symbol") : NULL;
        if (!symbols[i] || !symbol_is_identifier(symbols[i]) || strlen(symbols[i]) > SYMBOL_MAX_LENGTH)
            return false;
    }
    return true;
}

char *packed_describe(const CoopRecord *record, const Request *request, Arch arch, CoopProblem *problem)
{
    AUTO_JSON_WRITER CoopJsonWriter manifest = {.root = read_manifest(record, problem)};
    if (!manifest.root)
        return NULL;
    const char *symbols[BUNDLE_MAX_PRIMITIVES];
    if (!read_symbols(manifest.root, bundle_count(request->bundle), symbols))
        return refuse(record, problem);
    ArchName name = arch_name(arch);
    Plan *plan =
        plan_new(request->bundle, &(PlanTarget){name.text, arch.capability, .symbols = symbols}, problem);
    if (!plan)
        return NULL;
    coop_json_string(&manifest, manifest.root, "source",
                     request->format == FORMAT_SOURCE ? record->payload : plan_source(plan));
    plan_free(plan);
    return or_out_of_memory(coop_json_print(&manifest), problem);
}

void packed_explain_miss(const char *const *packs, bool were_searched, CoopProblem *problem)
{
    enum { LONGEST_LIST = 400 };
    if (!packs[0] || (problem->code != COOP_CODE_NO_COMPILER && problem->code != COOP_CODE_LINKER_MISMATCH))
        return;
    AUTO_BYTES CoopBytes list = {0};
    for (const char *const *pack = packs; *pack && list.size < LONGEST_LIST; pack++)
        coop_bytes_printf(&list, "%s%s", list.size ? ", " : "", *pack);
    CoopProblem cause = *problem;
    coop_fail(problem, cause.code, "%s %.*s%s %s; %s", packs[1] ? "the packs" : "the pack", LONGEST_LIST,
              coop_bytes_text(&list), list.size >= LONGEST_LIST ? "..." : "",
              !were_searched ? "cannot be read in time"
              : packs[1]     ? "lack this request, for this linker; `coopctl pack create` adds it"
                             : "lacks this request, for this linker; `coopctl pack create` adds it",
              cause.detail);
    memcpy(problem->field, cause.field, sizeof cause.field);
}
