#include "server/compiler/worker/compile.h"

#include <string.h>

static bool grow(const char ***list, int capacity)
{
    const char **grown = realloc(*list, (size_t)capacity * sizeof *grown);
    if (grown)
        *list = grown;
    return grown != NULL;
}

bool header_set_add(HeaderSet *headers, const char *name, const char *text)
{
    if (headers->count == headers->capacity) {
        int capacity = 2 * headers->capacity + 16;
        if (!grow(&headers->names, capacity) || !grow(&headers->texts, capacity))
            return false;
        headers->capacity = capacity;
    }
    headers->names[headers->count] = name;
    headers->texts[headers->count++] = text;
    return true;
}

void job_output_clear(JobOutput *output)
{
    coop_bytes_clear(&output->log);
    coop_bytes_clear(&output->layout);
    coop_bytes_clear(&output->kernels);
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
