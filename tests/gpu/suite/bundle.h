/* A bundle is up to MAX_BUNDLE specs in one request and one kernel. A launch calls any subset of them, so one
 * link serves each spec alone, where a fault has one suspect, and all in turn, where they share scratch. */
#pragma once

#include "tests/gpu/harness/pool.h"
#include "tests/gpu/harness/toolchain.h"
#include "tests/gpu/model/family.h"

enum { ALL_TOGETHER = -1 };

/* A built bundle is a file: this struct, then the cubin. */
typedef struct Bundle {
    _Alignas(16) uint64_t seed;
    int count;
    int dynamic_shared, static_shared; /* known once it is built */
    Spec specs[MAX_BUNDLE];
} Bundle;

typedef struct Bundles {
    Bundle *at;
    int count;
} Bundles;

/* Appends a bundle of one. */
void bundles_add(Bundles *bundles, const Spec *spec, uint64_t seed);
/* Appends bundles that hold all the specs, with the ops mixed. */
void bundles_pack(Bundles *bundles, const Specs *specs, uint64_t seed);

CoopRequest *bundle_request(const Bundle *bundle);
Target bundle_target(const Bundle *bundle, const char *arch);
/* The spec's text, or all of theirs. */
void bundle_name(CoopBytes *name, const Bundle *bundle, int member);

/* Defines the functions that the request's primitive number `index` names, with the macros of sweep.cuh. */
void define_functions(CoopBytes *source, const Spec *spec, int index);

/* Links the kernel with `code`, which is the artifact's or a mutant of it, and writes the file. Fails if the
 * manifest's parameters are not the contract's. */
bool bundle_build(Bundle bundle, const char *arch, const CoopArtifact *artifact, Code code, const char *path,
                  CoopBytes *report);

/* Reads a file, whose start is then a Bundle. */
const Bundle *bundle_read(const char *path, CoopBytes *file);

/* Launches the members of a file's bundle whose bits are set, and compares with the references. */
Verdict bundle_run(const Bundle *built, unsigned members, CoopBytes *report);
