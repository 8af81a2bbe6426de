/* An artifact: a record or a plan, with its manifest read into the public structs. */
#pragma once

#include "client/lib/launch/kernel.h"
#include "proto/record.h"

#include <coopclient.h>

#define AUTO_ARTIFACT AUTO(artifact_release)

/* On failure `*damage` says what is wrong with the manifest, or is NULL if only memory ran out. */
CoopArtifact *artifact_from_record(CoopRecord *record, const char **damage);
/* Takes `manifest`. */
CoopArtifact *artifact_from_plan(CoopBytes *manifest, const char **damage);

/* False without memory. */
bool artifact_set_origin(CoopArtifact *artifact, const char *endpoint, const char *cache);

/* NULL for a plan. */
const CoopRecord *artifact_record(const CoopArtifact *artifact);
const cJSON *artifact_manifest(const CoopArtifact *artifact);
/* NULL for an index out of range. */
const Signature *artifact_signature(const CoopArtifact *artifact, int kernel);
Module *artifact_module(CoopArtifact *artifact);

/* For a kernel, which may outlast the owner's use of it. coop_artifact_free gives it back. */
CoopArtifact *artifact_ref(const CoopArtifact *artifact);
void artifact_release(CoopArtifact **artifact);
