#include "server/compiler/job.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

const char *const format_names[] = {"ltoir", "ptx", "cubin", "source", NULL};

ProfileSpec profile_for_compiles(const Toolchain *toolchain, ImplementationKind implementation, Target target)
{
    ProfileSpec spec = {JOB_COMPILE, *toolchain, .implementation = implementation};
    if (implementations[implementation].needs_cccl)
        spec.target = target;
    return spec;
}

bool target_equal(Target a, Target b)
{
    return arch_equal(a.arch, b.arch) && a.format == b.format && a.lineinfo == b.lineinfo;
}

static bool same_files(const Fingerprint *a, const Fingerprint *b)
{
    return coop_digest_equal(&a->stamp, &b->stamp);
}

bool profile_spec_equal(const ProfileSpec *a, const ProfileSpec *b)
{
    const Toolchain *first = &a->toolchain;
    const Toolchain *second = &b->toolchain;
    if (a->kind != b->kind || a->implementation != b->implementation || !target_equal(a->target, b->target) ||
        a->confine != b->confine || a->without_pch != b->without_pch)
        return false;
    if (implementations[a->implementation].needs_cccl &&
        !same_files(&first->headers[HEADERS_OF_CUB], &second->headers[HEADERS_OF_CUB]))
        return false;
    return same_files(&first->compiler, &second->compiler) && same_files(&first->linker, &second->linker) &&
           strcmp(first->files.cccl, second->files.cccl) == 0 &&
           strcmp(first->files.include, second->files.include) == 0;
}

void option_add(OptionList *options, const char *format, ...)
{
    char *text = options->storage + options->used;
    size_t room = sizeof options->storage - options->used;
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(text, room, format, arguments);
    va_end(arguments);
    /* No option holds a client's text, so their number and length are known. */
    assert(length < room && options->count < (int)COUNT_OF(options->items));
    options->used += length + 1;
    options->items[options->count++] = text;
}

void options_add_target(OptionList *options, const Toolchain *toolchain, Arch arch, bool lineinfo)
{
    option_add(options, "--gpu-architecture=compute_%s", arch_name(arch).text + sizeof "sm_" - 1);
    option_add(options, "--relocatable-device-code=true");
    if (lineinfo)
        option_add(options, "--generate-line-info");
    /* NVRTC's own cache would load the driver. */
    if (toolchain_at_least(toolchain, 12, 9))
        option_add(options, "--no-cache");
}

void options_add_includes(OptionList *options)
{
    option_add(options, "-I/proc/self/fd/%d", CCCL_FD);
    option_add(options, "-I/proc/self/fd/%d", INCLUDE_FD);
}

void options_for_unit(OptionList *options, const ProfileSpec *spec, Target target)
{
    const Implementation *implementation = &implementations[spec->implementation];
    options_add_target(options, &spec->toolchain, target.arch, target.lineinfo);
    if (implementation->needs_cccl)
        options_add_includes(options);
    if (target.format == FORMAT_LTOIR)
        option_add(options, "-dlto");
    for (const char *const *option = implementation->options; *option; option++)
        option_add(options, "%s", *option);
}
