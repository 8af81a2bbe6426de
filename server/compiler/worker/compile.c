#include "server/compiler/worker/compile.h"

#include <string.h>

bool header_set_add(HeaderSet *headers, const char *name, const char *text)
{
    size_t size = (size_t)(headers->count + 1) * sizeof(char *);
    const char **names = realloc(headers->names, size);
    headers->names = names ? names : headers->names;
    const char **texts = realloc(headers->texts, size);
    headers->texts = texts ? texts : headers->texts;
    if (!names || !texts)
        return false;
    names[headers->count] = name;
    texts[headers->count++] = text;
    return true;
}

const char *header_set_find(const HeaderSet *headers, const char *name)
{
    for (int i = 0; i < headers->count; i++)
        if (strcmp(headers->names[i], name) == 0)
            return headers->texts[i];
    return NULL;
}

void job_output_clear(JobOutput *output)
{
    coop_bytes_clear(&output->log);
    coop_bytes_clear(&output->layout);
    coop_bytes_clear(&output->payload);
}

void options_add_seed(OptionList *options, const Toolchain *toolchain, uint32_t seed)
{
    if (toolchain_at_least(toolchain, 12, 9))
        option_add(options, "-frandom-seed=%u", seed);
}

static JobStatus collect(const Nvrtc *nvrtc, void *program, const Unit *unit, JobOutput *output)
{
    for (size_t i = 0; unit->expressions && unit->expressions[i]; i++) {
        const char *lowered = "";
        if (nvrtc->lowered_name(program, unit->expressions[i], &lowered) != 0)
            return JOB_BROKEN;
        if (i == 0)
            coop_bytes_clear(&output->layout);
        coop_bytes_printf(&output->layout, "%s%s", i ? "\n" : "", lowered);
    }
    coop_bytes_clear(&output->payload);
    bool text = unit->format == FORMAT_PTX;
    bool read = cuda_output_read(text ? &nvrtc->ptx : &nvrtc->ltoir, program, text, &output->payload);
    return read && !output->layout.failed ? JOB_DONE : JOB_OUT_OF_MEMORY;
}

static JobStatus explain(const Nvrtc *nvrtc, int result, JobOutput *output)
{
    if (result == NVRTC_OUT_OF_MEMORY ||
        strstr(coop_bytes_text(&output->log), "atastrophic error: out of memory"))
        return JOB_OUT_OF_MEMORY;
    if (result == NVRTC_COMPILATION_FAILED)
        return JOB_COMPILE_FAILED;
    coop_bytes_puts(&output->log, nvrtc->describe(result));
    return JOB_BROKEN;
}

JobStatus unit_compile(const Nvrtc *nvrtc, const Unit *unit, JobOutput *output)
{
    void *program = NULL;
    int result = nvrtc->create(&program, unit->source, unit->name, unit->headers.count, unit->headers.texts,
                               unit->headers.names);
    if (result != 0)
        return explain(nvrtc, result, output);
    for (size_t i = 0; result == 0 && unit->expressions && unit->expressions[i]; i++)
        result = nvrtc->add_name(program, unit->expressions[i]);
    if (result == 0)
        result = nvrtc->compile(program, unit->options->count, unit->options->items);
    cuda_output_read(&nvrtc->log, program, true, &output->log);
    JobStatus status = result == 0 ? collect(nvrtc, program, unit, output) : explain(nvrtc, result, output);
    nvrtc->destroy(&program);
    return status;
}
