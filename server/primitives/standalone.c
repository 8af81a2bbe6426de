/* Writes a plan as one text that includes nothing. All of it but the functions' names lies in a namespace of
 * its own, so it can stand beside any other such text, of any release, and beside CUB. */
#include "server/primitives/plan.h"

#include <stdio.h>
#include <string.h>

#define INCLUDE "#include \""
#define ONCE "#pragma once\n"

/* Copies `code`, with each header in place of its first #include. `seen` holds those lines. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the embedded headers nest */
static void expand(CoopBytes *text, const char *code, CoopBytes *seen)
{
    for (size_t length; *code; code += length) {
        length = strcspn(code, "\n") + 1;
        if (!coop_starts_with(code, INCLUDE)) {
            coop_bytes_append(text, code, coop_starts_with(code, ONCE) ? 0 : length);
            continue;
        }
        if (memmem(coop_bytes_text(seen), seen->size, code, length))
            continue;
        coop_bytes_append(seen, code, length);
        for (const DeviceHeader *header = device_headers; header->name && !seen->failed; header++)
            if (coop_starts_with(code + strlen(INCLUDE), header->name))
                expand(text, header->text, seen);
    }
}

char *source_standalone(const Plan *plan)
{
    CoopDigest digest = coop_digest(plan->source, strlen(plan->source));
    char scope[32];
    snprintf(scope, sizeof scope, "coop_text_%.16s", coop_digest_hex(&digest).text);

    CoopBytes text = {0};
    AUTO_FREE char *declarations = source_declarations(plan, true);
    if (!declarations)
        return NULL;
    coop_bytes_printf(&text, "// Cooperative primitives from coopd, in C++17.\n%s\n", declarations);
    coop_bytes_printf(&text, "#ifndef COOP_HAS_%1$s\n#define COOP_HAS_%1$s\n", scope);
    coop_bytes_printf(&text, "#pragma nv_diagnostic push\n#pragma nv_diag_suppress 177\nnamespace %s {\n\n",
                      scope);
    AUTO_BYTES CoopBytes includes = {0};
    AUTO_BYTES CoopBytes seen = {0};
    source_print_includes(&includes, plan);
    if (!includes.failed)
        expand(&text, includes.data, &seen);
    source_print_types(&text, plan);
    coop_bytes_puts(&text, "}\n#undef COOP_FUNCTION\n#undef COOP_PRAGMA\n#undef COOP_EACH\n");
    source_print_definitions(&text, plan, scope);
    coop_bytes_puts(&text, "#pragma nv_diagnostic pop\n#endif\n");
    text.failed |= includes.failed || seen.failed;
    return coop_bytes_take(&text);
}
