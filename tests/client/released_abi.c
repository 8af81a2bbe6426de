/* All that libcoopclient has ever offered. Lines are only added here; test_abi.py compiles this file against
 * the header, and holds the libraries' symbols to it. Offsets are those of 64-bit Linux. */
#include <coopclient.h>

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define SAME(expression, type) __builtin_types_compatible_p(__typeof__(expression), type)
#define FUNCTION(node, name, type) _Static_assert(SAME(name, type), #name " has changed")
#define CONSTANT(name, value) _Static_assert(name == (value), #name " has changed")
#define MEMBER(owner, name, offset, type)                                                                    \
    _Static_assert(offsetof(owner, name) == (offset) && SAME(((owner *)0)->name, type), #name " has "        \
                                                                                              "changed")
/* NOLINTEND(bugprone-macro-parentheses) */

typedef CoopStatus Send(CoopClient *, const CoopRequest *, CoopArtifact **, CoopError **);

FUNCTION("COOP_0.1", coop_version, const char *(void));
FUNCTION("COOP_0.1", coop_error_free, void(CoopError *));
FUNCTION("COOP_0.1", coop_client_open, CoopStatus(const char *const *, CoopClient **, CoopError **));
FUNCTION("COOP_0.1", coop_client_close, void(CoopClient *));
FUNCTION("COOP_0.1", coop_request_new, CoopRequest *(void));
FUNCTION("COOP_0.1", coop_request_from_json, CoopRequest *(const char *, size_t));
FUNCTION("COOP_0.1", coop_request_free, void(CoopRequest *));
FUNCTION("COOP_0.1", coop_request_add, int(CoopRequest *, const char *));
FUNCTION("COOP_0.1", coop_request_set, void(CoopRequest *, int, const char *, const char *));
FUNCTION("COOP_0.1", coop_request_set_int, void(CoopRequest *, int, const char *, int64_t));
FUNCTION("COOP_0.1", coop_request_append, void(CoopRequest *, int, const char *, const char *));
FUNCTION("COOP_0.1", coop_request_add_input,
         void(CoopRequest *, const char *, const char *, const void *, size_t));
FUNCTION("COOP_0.3", coop_request_add_source,
         void(CoopRequest *, const char *, const char *, const void *, size_t, const char *));
FUNCTION("COOP_0.3", coop_request_add_headers, void(CoopRequest *, const char *const *));
FUNCTION("COOP_0.1", coop_compile, Send);
FUNCTION("COOP_0.1", coop_plan, Send);
FUNCTION("COOP_0.1", coop_link, Send);
FUNCTION("COOP_0.1", coop_fetch, CoopStatus(CoopClient *, const char *, CoopArtifact **, CoopError **));
FUNCTION("COOP_0.1", coop_get, CoopStatus(CoopClient *, const char *, char **, CoopError **));
FUNCTION("COOP_0.1", coop_text_free, void(char *));
FUNCTION("COOP_0.1", coop_stop, CoopStatus(CoopClient *, CoopError **));
FUNCTION("COOP_0.1", coop_artifact_data, const void *(const CoopArtifact *, size_t *));
FUNCTION("COOP_0.1", coop_artifact_info, const CoopArtifactInfo *(const CoopArtifact *));
FUNCTION("COOP_0.1", coop_artifact_primitive, const CoopPrimitiveInfo *(const CoopArtifact *, int));
FUNCTION("COOP_0.1", coop_artifact_param, const CoopParamInfo *(const CoopArtifact *, int, int));
FUNCTION("COOP_0.1", coop_artifact_extern, const CoopExternInfo *(const CoopArtifact *, int));
FUNCTION("COOP_0.1", coop_artifact_free, void(CoopArtifact *));
FUNCTION("COOP_0.4", coop_queue_open, CoopStatus(CoopClient *, CoopQueue **, CoopError **));
FUNCTION("COOP_0.4", coop_queue_close, void(CoopQueue *));
FUNCTION("COOP_0.4", coop_queue_descriptor, int(const CoopQueue *));
FUNCTION("COOP_0.4", coop_queue_submit,
         CoopStatus(CoopQueue *, CoopRoute, const CoopRequest *, void *, uint64_t *, CoopError **));
FUNCTION("COOP_0.4", coop_queue_next, int(CoopQueue *, CoopCompletion *));
FUNCTION("COOP_0.4", coop_queue_cancel, int(CoopQueue *, uint64_t));
FUNCTION("COOP_0.4", coop_artifact_kernel, const CoopKernelInfo *(const CoopArtifact *, int));
FUNCTION("COOP_0.4", coop_integer, CoopArgument(int64_t));
FUNCTION("COOP_0.4", coop_real, CoopArgument(double));
FUNCTION("COOP_0.4", coop_array, CoopArgument(const void *, const char *, int64_t));
FUNCTION("COOP_0.4", coop_host_array, CoopArgument(const void *, const char *, int64_t));
FUNCTION("COOP_0.4", coop_gpu_for, CoopStatus(const CoopArgument *, int, const CoopGpuInfo **, CoopError **));
FUNCTION("COOP_0.4", coop_kernel_open,
         CoopStatus(const CoopArtifact *, const char *, CoopKernel **, CoopError **));
FUNCTION("COOP_0.4", coop_kernel_close, void(CoopKernel *));
FUNCTION("COOP_0.4", coop_kernel_info, const CoopKernelInfo *(const CoopKernel *));
FUNCTION("COOP_0.4", coop_kernel_param, const CoopKernelParamInfo *(const CoopKernel *, int));
FUNCTION("COOP_0.4", coop_launch,
         CoopStatus(CoopKernel *, const CoopLaunch *, const CoopArgument *, int, CoopError **));
FUNCTION("COOP_0.4", coop_kernel_load, CoopStatus(CoopKernel *, int, void **, CoopError **));
FUNCTION("COOP_0.4", coop_artifact_load, CoopStatus(CoopArtifact *, void **, CoopError **));
FUNCTION("COOP_0.4", coop_last_trap, const char *(void));
FUNCTION("COOP_0.4", coop_artifact_new,
         CoopStatus(const char *, const void *, size_t, CoopArtifact **, CoopError **));
FUNCTION("COOP_0.4", coop_fetch_kernel,
         CoopStatus(CoopClient *, const char *, CoopArtifact **, CoopClaim **, CoopError **));
FUNCTION("COOP_0.4", coop_store_kernel,
         CoopStatus(CoopClient *, const char *, const CoopArtifact *, CoopError **));
FUNCTION("COOP_0.4", coop_claim_free, void(CoopClaim *));
FUNCTION("COOP_0.6", coop_rehearse,
         CoopStatus(CoopKernel *, const CoopLaunch *, const CoopArgument *, int, double *, CoopError **));

CONSTANT(COOP_OK, 0);
CONSTANT(COOP_ERROR_ARGUMENT, 1);
CONSTANT(COOP_ERROR_MEMORY, 2);
CONSTANT(COOP_ERROR_UNREACHABLE, 3);
CONSTANT(COOP_ERROR_TIMEOUT, 4);
CONSTANT(COOP_ERROR_PROTOCOL, 5);
CONSTANT(COOP_ERROR_DENIED, 6);
CONSTANT(COOP_ERROR_REQUEST, 7);
CONSTANT(COOP_ERROR_COMPILE, 8);
CONSTANT(COOP_ERROR_TOOLCHAIN, 9);
CONSTANT(COOP_ERROR_NOT_FOUND, 10);
CONSTANT(COOP_ERROR_BUSY, 11);
CONSTANT(COOP_ERROR_DAEMON, 12);
CONSTANT(COOP_BUNDLE, -1);
CONSTANT(COOP_ERROR_GPU, 13);
CONSTANT(COOP_ERROR_CANCELLED, 14);
CONSTANT(COOP_ROUTE_COMPILE, 0);
CONSTANT(COOP_ROUTE_PLAN, 1);
CONSTANT(COOP_ROUTE_LINK, 2);
CONSTANT(COOP_ARGUMENT_INTEGER, 1);
CONSTANT(COOP_ARGUMENT_UNSIGNED, 2);
CONSTANT(COOP_ARGUMENT_REAL, 3);
CONSTANT(COOP_ARGUMENT_ARRAY, 4);
CONSTANT(COOP_ARGUMENT_HOST_ARRAY, 5);

MEMBER(CoopError, status, 0, CoopStatus);
MEMBER(CoopError, message, 8, const char *);
MEMBER(CoopError, code, 16, const char *);
MEMBER(CoopError, field, 24, const char *);
MEMBER(CoopError, log, 32, const char *);

MEMBER(CoopArtifactInfo, key, 0, const char *);
MEMBER(CoopArtifactInfo, format, 8, const char *);
MEMBER(CoopArtifactInfo, arch, 16, const char *);
MEMBER(CoopArtifactInfo, abi, 24, const char *);
MEMBER(CoopArtifactInfo, nvrtc, 32, const char *);
MEMBER(CoopArtifactInfo, cccl, 40, const char *);
MEMBER(CoopArtifactInfo, header, 48, const char *);
MEMBER(CoopArtifactInfo, source, 56, const char *);
MEMBER(CoopArtifactInfo, log, 64, const char *);
MEMBER(CoopArtifactInfo, cache, 72, const char *);
MEMBER(CoopArtifactInfo, endpoint, 80, const char *);
MEMBER(CoopArtifactInfo, manifest, 88, const char *);
MEMBER(CoopArtifactInfo, primitive_count, 96, int);
MEMBER(CoopArtifactInfo, extern_count, 100, int);
MEMBER(CoopArtifactInfo, shared_bytes, 104, int64_t);
MEMBER(CoopArtifactInfo, overlaid_size, 112, int64_t);
MEMBER(CoopArtifactInfo, overlaid_align, 120, int64_t);
MEMBER(CoopArtifactInfo, exclusive_size, 128, int64_t);
MEMBER(CoopArtifactInfo, exclusive_align, 136, int64_t);
MEMBER(CoopArtifactInfo, max_registers, 144, int64_t);
MEMBER(CoopArtifactInfo, kernel_count, 152, int);

MEMBER(CoopPrimitiveInfo, op, 0, const char *);
MEMBER(CoopPrimitiveInfo, symbol, 8, const char *);
MEMBER(CoopPrimitiveInfo, declaration, 16, const char *);
MEMBER(CoopPrimitiveInfo, sync, 24, const char *);
MEMBER(CoopPrimitiveInfo, storage_owner, 32, const char *);
MEMBER(CoopPrimitiveInfo, storage_scope, 40, const char *);
MEMBER(CoopPrimitiveInfo, storage_size, 48, int64_t);
MEMBER(CoopPrimitiveInfo, storage_align, 56, int64_t);
MEMBER(CoopPrimitiveInfo, storage_instances, 64, int64_t);
MEMBER(CoopPrimitiveInfo, exclusive_offset, 72, int64_t);
MEMBER(CoopPrimitiveInfo, param_count, 80, int);
MEMBER(CoopPrimitiveInfo, implementation, 88, const char *);
MEMBER(CoopPrimitiveInfo, state_bytes, 96, int64_t);
MEMBER(CoopPrimitiveInfo, state_bytes_per_tile, 104, int64_t);

MEMBER(CoopParamInfo, name, 0, const char *);
MEMBER(CoopParamInfo, dtype, 8, const char *);
MEMBER(CoopParamInfo, direction, 16, const char *);
MEMBER(CoopParamInfo, count, 24, int64_t);
MEMBER(CoopParamInfo, pointer, 32, int);

MEMBER(CoopExternInfo, symbol, 0, const char *);
MEMBER(CoopExternInfo, declaration, 8, const char *);

MEMBER(CoopCompletion, ticket, 0, uint64_t);
MEMBER(CoopCompletion, context, 8, void *);
MEMBER(CoopCompletion, status, 16, CoopStatus);
MEMBER(CoopCompletion, artifact, 24, CoopArtifact *);
MEMBER(CoopCompletion, error, 32, CoopError *);

MEMBER(CoopKernelInfo, name, 0, const char *);
MEMBER(CoopKernelInfo, symbol, 8, const char *);
MEMBER(CoopKernelInfo, param_count, 16, int);
MEMBER(CoopKernelInfo, block_dim, 20, unsigned[3]);
MEMBER(CoopKernelInfo, cluster_dim, 32, unsigned[3]);
MEMBER(CoopKernelInfo, registers, 48, int64_t);
MEMBER(CoopKernelInfo, local_bytes, 56, int64_t);
MEMBER(CoopKernelInfo, shared_bytes, 64, int64_t);
MEMBER(CoopKernelInfo, dynamic_shared_bytes, 72, int64_t);
MEMBER(CoopKernelInfo, rows_per_block, 80, int64_t);

MEMBER(CoopKernelParamInfo, name, 0, const char *);
MEMBER(CoopKernelParamInfo, type, 8, const char *);
MEMBER(CoopKernelParamInfo, dtype, 16, const char *);
MEMBER(CoopKernelParamInfo, size, 24, int64_t);
MEMBER(CoopKernelParamInfo, pointer, 32, int);
MEMBER(CoopKernelParamInfo, written, 36, int);
MEMBER(CoopKernelParamInfo, state, 40, int);

MEMBER(CoopArgument, kind, 0, CoopArgumentKind);
MEMBER(CoopArgument, dtype, 8, const char *);
MEMBER(CoopArgument, integer, 16, int64_t);
MEMBER(CoopArgument, real, 24, double);
MEMBER(CoopArgument, imaginary, 32, double);
MEMBER(CoopArgument, data, 40, void *);
MEMBER(CoopArgument, count, 48, int64_t);
MEMBER(CoopArgument, item_size, 56, int64_t);
MEMBER(CoopArgument, shape, 64, const int64_t *);
MEMBER(CoopArgument, strides, 72, const int64_t *);
MEMBER(CoopArgument, rank, 80, int);
MEMBER(CoopArgument, is_read_only, 84, int);
MEMBER(CoopArgument, has_device, 88, int);
MEMBER(CoopArgument, device, 92, int);
MEMBER(CoopArgument, stream, 96, void *);
MEMBER(CoopArgument, reserved, 104, void *[2]);

MEMBER(CoopLaunch, grid, 0, unsigned[3]);
MEMBER(CoopLaunch, block, 12, unsigned[3]);
MEMBER(CoopLaunch, cluster, 24, unsigned[3]);
MEMBER(CoopLaunch, is_cooperative, 36, int);
MEMBER(CoopLaunch, shared_bytes, 40, size_t);
MEMBER(CoopLaunch, stream, 48, void *);
MEMBER(CoopLaunch, rows, 56, int64_t);
MEMBER(CoopLaunch, reserved, 64, void *[3]);

MEMBER(CoopGpuInfo, device, 0, int);
MEMBER(CoopGpuInfo, name, 8, const char *);
MEMBER(CoopGpuInfo, arch, 16, const char *);
MEMBER(CoopGpuInfo, driver, 24, const char *);

/* The caller makes these, so they cannot grow. */
_Static_assert(sizeof(CoopCompletion) == 40, "CoopCompletion has changed");
_Static_assert(sizeof(CoopArgument) == 120, "CoopArgument has changed");
_Static_assert(sizeof(CoopLaunch) == 88, "CoopLaunch has changed");
