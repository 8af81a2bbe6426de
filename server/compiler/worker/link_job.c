/* Compiles a caller's sources and links them with the primitives.
 *
 *   cuda ─ NVRTC ─> LTO-IR ─┐
 *   ltoir, primitives ──────┴─ nvJitLink ─> PTX ─ prune ─┬─ nvJitLink ─> cubin
 *   ptx ─ prune ─────────────────────────────────────────┘
 *
 * The fork exits after one job, so nothing here is freed. */
#include "proto/link_rules.h"
#include "server/compiler/worker/fingerprint.h"
#include "server/compiler/worker/fixed_clock.h"
#include "server/compiler/worker/includes.h"
#include "server/compiler/worker/kernel_list.h"
#include "server/compiler/worker/prepared.h"
#include "server/compiler/worker/ptx_bound.h"
#include "server/compiler/worker/ptx_prune.h"
#include "server/compiler/worker/ptx_target.h"
#include "server/compiler/worker/sandbox.h"
#include "server/compiler/worker/signatures.h"

#include <dlfcn.h>
#include <string.h>

enum { MOST_INPUTS = COOP_LINK_MAX_INPUTS + 2 }; /* with coop.h and the primitives */

typedef struct Link {
    const Prepared *prepared;
    LinkSettings settings;
    LinkInput *inputs; /* with room for one more: the optimised PTX */
    unsigned count;
    const char *expressions[LINK_MAX_EXPRESSIONS + 1]; /* for the first source */
    HeaderSet headers;
    KernelScan scan;
    CoopMap types;
    const char **sources; /* by input, the text that is now LTO-IR */
    JobOutput *output;
    bool is_refused; /* by coopd, so that no other way of linking is worth a try */
} Link;

typedef enum Stage { STAGE_OPTIMIZE, STAGE_ASSEMBLE, STAGE_BOTH } Stage;

static bool has_input(const Link *link, InputType type)
{
    for (unsigned i = 0; i < link->count; i++)
        if (link->inputs[i].type == type)
            return true;
    return false;
}

static void add_numerics(OptionList *options, const LinkOptions *chosen, const char *yes, const char *no)
{
    option_add(options, "-ftz=%s", chosen->ftz ? yes : no);
    option_add(options, "-prec-div=%s", chosen->prec_div ? yes : no);
    option_add(options, "-prec-sqrt=%s", chosen->prec_sqrt ? yes : no);
}

/* `names` are kernels whose types are wanted. */
static JobStatus compile_source(Link *link, unsigned index, const char *const *expressions, const char *names,
                                JobOutput *output)
{
    const LinkSettings *settings = &link->settings;
    const Toolchain *toolchain = &link->prepared->spec.toolchain;
    OptionList options = {0};
    options_add_target(&options, toolchain, settings->arch, settings->lineinfo && !settings->options.debug);
    options_add_seed(&options, toolchain, settings->seed + 1 + index);
    if (settings->with_headers)
        options_add_includes(&options);
    if (settings->options.debug)
        option_add(&options, "--device-debug");
    if (settings->options.default_device)
        option_add(&options, "--device-as-default-execution-space");
    if (settings->options.fast_math)
        option_add(&options, "--use_fast_math");
    add_numerics(&options, &settings->options, "true", "false");
    option_add(&options, "-fmad=%s", settings->options.fma ? "true" : "false");
    option_add(&options, "--std=c++%u", settings->options.std);
    fixed_clock_define(&options);
    option_add(&options, "-dlto");
    Unit unit = {
        link->inputs[index].name, link->sources[index], link->headers, &options, expressions, FORMAT_LTOIR};
    return signatures_compile(&link->prepared->nvrtc, &unit, names, output, &link->types);
}

static JobStatus compile_input(Link *link, unsigned index, const char *const *expressions)
{
    LinkInput *input = &link->inputs[index];
    CoopBytes *code = &link->output->payload;
    link->sources[index] = input->data;
    JobStatus status =
        compile_source(link, index, expressions, coop_bytes_text(&link->scan.c_names), link->output);
    *input = (LinkInput){INPUT_LTOIR, input->name, .data = code->data, .size = code->size};
    *code = (CoopBytes){0};
    return status;
}

static JobStatus prune(LinkInput *input)
{
    CoopBytes pruned = {0};
    ptx_prune(input->data, &pruned);
    *input = (LinkInput){INPUT_PTX, input->name, .data = coop_bytes_text(&pruned), .size = pruned.size};
    return pruned.failed ? JOB_OUT_OF_MEMORY : JOB_DONE;
}

static JobStatus prepare_inputs(Link *link)
{
    for (LinkInput *input = link->inputs; input < link->inputs + link->count; input++) {
        if (!link_input_is_source(input))
            continue;
        if (!(input->data = fixed_clock_rename(input->data)))
            return JOB_OUT_OF_MEMORY;
        kernel_scan(&link->scan, input->data);
    }
    if (!(link->sources = calloc(link->count + 1, sizeof *link->sources)) || link->scan.params.failed ||
        !includes_resolve(link->inputs, link->count, link->settings.with_headers, &link->headers))
        return JOB_OUT_OF_MEMORY;
    JobStatus status = JOB_DONE;
    const char *const *expressions = link->expressions;
    for (unsigned i = 0; status == JOB_DONE && i < link->count; i++) {
        if (link->inputs[i].type == INPUT_CUDA)
            status = compile_input(link, i, TAKE(expressions));
        else if (link->inputs[i].type == INPUT_PTX)
            status = prune(&link->inputs[i]);
    }
    return status;
}

static void choose_options(const Link *link, Stage stage, OptionList *options)
{
    const LinkSettings *settings = &link->settings;
    option_add(options, "-arch=%s", arch_name(settings->arch).text);
    /* Its cache would load the driver. */
    option_add(options, "-no-cache");
    if (stage != STAGE_ASSEMBLE) {
        option_add(options, "-lto");
        option_add(options, "-fma=%d", settings->options.fma);
        add_numerics(options, &settings->options, "1", "0");
    }
    if (stage == STAGE_OPTIMIZE)
        option_add(options, "-ptx");
    if (!settings->options.fma)
        option_add(options, "-Xptxas=--fmad=false");
    if (settings->options.max_registers)
        option_add(options, "-maxrregcount=%u", settings->options.max_registers);
    if (settings->options.debug || settings->lineinfo)
        option_add(options, settings->options.debug ? "-g" : "-lineinfo");
}

/* Every call is checked: after an input is refused, completing can still succeed. */
static bool add_inputs(const Link *link, Stage stage, void *linker)
{
    const JitLink *jitlink = &link->prepared->jitlink;
    for (const LinkInput *input = link->inputs; input < link->inputs + link->count; input++) {
        bool is_ptx = input->type == INPUT_PTX;
        if (input->type == INPUT_HEADER || stage == (is_ptx ? STAGE_OPTIMIZE : STAGE_ASSEMBLE) ||
            jitlink->add(linker, is_ptx ? JITLINK_PTX : JITLINK_LTOIR, input->data, input->size + is_ptx,
                         input->name) == 0)
            continue;
        coop_bytes_printf(&link->output->log, "%s: error: nvJitLink %u.%u does not take this as %s for %s\n",
                          input->name, jitlink->version.major, jitlink->version.minor,
                          is_ptx ? "PTX" : "LTO-IR", arch_name(link->settings.arch).text);
        return false;
    }
    return true;
}

static JobStatus run_linker(const Link *link, Stage stage)
{
    const JitLink *jitlink = &link->prepared->jitlink;
    JobOutput *output = link->output;
    OptionList options = {0};
    choose_options(link, stage, &options);
    void *linker = NULL;
    bool as_ptx = stage == STAGE_OPTIMIZE;
    output->payload = (CoopBytes){0};
    if (jitlink->create(&linker, (uint32_t)options.count, options.items) == 0 &&
        add_inputs(link, stage, linker) && jitlink->complete(linker) == 0 &&
        cuda_output_read(as_ptx ? &jitlink->ptx : &jitlink->cubin, linker, as_ptx, &output->payload))
        return JOB_DONE;
    if (linker)
        cuda_output_read(&jitlink->errors, linker, true, &output->log);
    return JOB_LINK_FAILED;
}

static JobStatus bound_kernels(const Link *link)
{
    if (!link->settings.options.max_registers)
        return JOB_DONE;
    CoopBytes bounded = {0};
    ptx_bound(link->output->payload.data, link->settings.options.max_registers, &bounded);
    link->output->payload = bounded;
    return bounded.failed ? JOB_OUT_OF_MEMORY : JOB_DONE;
}

static JobStatus link_in_stages(Link *link)
{
    LinkInput *optimized = &link->inputs[link->count];
    if (has_input(link, INPUT_LTOIR)) {
        JobStatus status = run_linker(link, STAGE_OPTIMIZE);
        if (status != JOB_DONE)
            return status;
        if (!ptx_bounds_allow_primitives(coop_bytes_text(&link->output->payload), &link->output->log)) {
            link->is_refused = true;
            return JOB_LINK_FAILED;
        }
        AUTO_BYTES CoopBytes marked = {0};
        ptx_keep_suffix(coop_bytes_text(&link->output->payload), link->settings.arch, &marked);
        *optimized = (LinkInput){INPUT_PTX, "the linked code", .data = coop_bytes_text(&marked)};
        if (marked.failed || prune(optimized) != JOB_DONE)
            return JOB_OUT_OF_MEMORY;
        link->output->payload = (CoopBytes){.data = (char *)optimized->data, .size = optimized->size};
        link->count++;
    }
    return link->settings.format == FORMAT_PTX ? bound_kernels(link) : run_linker(link, STAGE_ASSEMBLE);
}

static JobStatus run(Link *link)
{
    JobStatus status = prepare_inputs(link);
    if (status != JOB_DONE)
        return status;
    bool mixed = has_input(link, INPUT_PTX) && has_input(link, INPUT_LTOIR);
    unsigned count = link->count;
    size_t logged = link->output->log.size;
    status = link_in_stages(link);
    if (status != JOB_LINK_FAILED || !mixed || link->is_refused)
        return status;
    /* The first stage drops the functions that only PTX calls. Given all at once, nvJitLink keeps them. */
    link->count = count;
    link->output->log.size = logged;
    return run_linker(link, STAGE_BOTH);
}

/* A name that a macro has made is known only from the linked code, and takes a second compile. */
static JobStatus find_other_types(Link *link, const char *ptx)
{
    for (unsigned i = 0; i < link->count; i++) {
        AUTO_BYTES CoopBytes names = {0};
        if (link->sources[i])
            kernel_list_untyped(ptx, &link->types, &names);
        if (names.failed ||
            (names.size && compile_source(link, i, NULL, names.data, &(JobOutput){0}) == JOB_OUT_OF_MEMORY))
            return JOB_OUT_OF_MEMORY;
    }
    return JOB_DONE;
}

static JobStatus list_kernels(Link *link)
{
    AUTO_BYTES CoopBytes ptx = {0};
    for (const LinkInput *input = link->inputs; input < link->inputs + link->count; input++)
        if (input->type == INPUT_PTX)
            coop_bytes_printf(&ptx, "%s\n", input->data);
    /* The last input is the optimised code, and only that can hold a source's kernels. */
    const LinkInput *last = &link->inputs[link->count - 1];
    if (ptx.failed || (last->type == INPUT_PTX && find_other_types(link, last->data) != JOB_DONE))
        return JOB_OUT_OF_MEMORY;
    const char *cubin = link->settings.format == FORMAT_CUBIN ? link->output->payload.data : NULL;
    AUTO_FREE char *json =
        kernel_list_print(&(KernelSources){coop_bytes_text(&ptx), cubin, &link->scan, &link->types});
    coop_bytes_puts(&link->output->kernels, json ? json : "");
    return json && !link->output->kernels.failed ? JOB_DONE : JOB_OUT_OF_MEMORY;
}

JobStatus link_job_prepare(Prepared *prepared, JobOutput *output)
{
    const Toolchain *toolchain = &prepared->spec.toolchain;
    if (!jitlink_load(toolchain->files.nvjitlink, toolchain->nvrtc, &prepared->jitlink)) {
        coop_bytes_puts(&output->log, dlerror());
        return JOB_STALE;
    }
    if (!library_unchanged(toolchain->files.nvjitlink, &toolchain->linker))
        return JOB_STALE;
    sandbox_forget_environment();

    /* A first link sets up much that every fork can then inherit, and loads what a confined one could not. */
    static LinkInput inputs[2] = {
        {INPUT_CUDA, "k.cu", "k.cu", .data = "__global__ void k(float *x) { *x = 1 / *x; }"}};
    static Link rehearsal = {.inputs = inputs};
    rehearsal.prepared = prepared;
    rehearsal.settings = (LinkSettings){.arch.capability = 80, .format = FORMAT_CUBIN, .options.std = 17};
    rehearsal.count = 1;
    rehearsal.output = &(JobOutput){0};
    run(&rehearsal);
    rehearsal.output = NULL;
    return JOB_DONE;
}

JobStatus link_job_run(const Prepared *prepared, MessageReader *request, JobOutput *output)
{
    Link link = {prepared, .inputs = calloc(MOST_INPUTS + 1, sizeof(LinkInput)), .output = output};
    message_take_struct(request, &link.settings, sizeof link.settings);
    char *lines = strdup(message_take(request, NULL));
    if (!lines || !link.inputs)
        return JOB_OUT_OF_MEMORY;
    for (size_t i = 0; i < LINK_MAX_EXPRESSIONS; i++)
        link.expressions[i] = strtok_r(lines, "\n", &lines);
    while (request->left > 0 && !request->failed && link.count < MOST_INPUTS) {
        LinkInput *input = &link.inputs[link.count++];
        message_take_struct(request, &input->type, sizeof input->type);
        input->name = message_take(request, NULL);
        input->path = message_take(request, NULL);
        input->data = message_take(request, &input->size);
    }
    JobStatus status = request->failed ? JOB_BROKEN : run(&link);
    if (status == JOB_DONE)
        status = list_kernels(&link);
    if (!link.settings.with_headers)
        return status;
    return headers_unchanged(HEADERS_OF_CALLERS, &link.settings.headers) ? status : JOB_STALE;
}
