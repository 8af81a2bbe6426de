/* libcoopclient: asks coopd for CUDA cooperative primitives, as LTO-IR to link into a kernel or as a
 * whole kernel, and launches that.
 *
 *     CoopRequest *request = coop_request_new();
 *     coop_request_set(request, COOP_BUNDLE, "arch", "sm_90");
 *     coop_request_set(request, COOP_BUNDLE, "dtype", "float32");
 *     coop_request_set_int(request, COOP_BUNDLE, "block_dim", 128);
 *     int sum = coop_request_add(request, "sum");
 *     if (coop_compile(client, request, &artifact, &error) == COOP_OK)
 *         puts(coop_artifact_primitive(artifact, sum)->declaration);
 *
 * The library never prints, exits or changes how signals are handled. A client may be used by many threads at
 * once, and on both sides of a fork. So may an artifact, and a request that is no longer being changed.
 * Outputs change only on success. Functions that free take NULL.
 *
 * CoopError and the structs that end in Info are made by the library and are read-only. Later versions add
 * members at their ends, and values to CoopStatus. The other structs keep their sizes: begin each as zeros.
 */
#ifndef COOPCLIENT_H
#define COOPCLIENT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct CoopClient CoopClient;
typedef struct CoopRequest CoopRequest;
typedef struct CoopArtifact CoopArtifact;
typedef struct CoopQueue CoopQueue;
typedef struct CoopKernel CoopKernel;
typedef struct CoopClaim CoopClaim;

/* The library's version, such as "0.1.0". */
const char *coop_version(void);

/* ---- Failures ---- */

typedef enum CoopStatus {
    COOP_OK = 0,
    COOP_ERROR_ARGUMENT = 1,    /* a bad argument or setting; nothing was sent */
    COOP_ERROR_MEMORY = 2,      /* this process ran out of memory */
    COOP_ERROR_UNREACHABLE = 3, /* no endpoint answered, or the private daemon did not start */
    COOP_ERROR_TIMEOUT = 4,     /* the "timeout" setting, or the daemon's limit for one job, has passed */
    COOP_ERROR_PROTOCOL = 5,    /* the reply is damaged, or is not coopd's */
    COOP_ERROR_DENIED = 6,      /* the token is missing or wrong */
    COOP_ERROR_REQUEST = 7,     /* the request is invalid; see `field` */
    COOP_ERROR_COMPILE = 8,     /* the caller's code does not compile or link; see `log` */
    COOP_ERROR_TOOLCHAIN = 9,   /* the daemon has no compiler, or none that the stated linker can take */
    COOP_ERROR_NOT_FOUND = 10,  /* no such key or route */
    COOP_ERROR_BUSY = 11,       /* the daemon's queue stayed full */
    COOP_ERROR_DAEMON = 12,     /* a fault in the daemon */
    COOP_ERROR_GPU = 13,        /* there is no GPU, or its driver refused */
    COOP_ERROR_CANCELLED = 14   /* by coop_queue_cancel */
} CoopStatus;

/* A call that fails stores one of these in `*error`, unless `error` is NULL. No member is NULL. */
typedef struct CoopError {
    CoopStatus status;
    const char *message; /* what is wrong, and what would be right */
    const char *code;    /* a stable name: the protocol's, such as "unknown_field", or the library's own */
    const char *field;   /* a JSON pointer to the field at fault, or "" */
    const char *log;     /* the compiler's output, or "" */
} CoopError;

void coop_error_free(CoopError *error);

/* ---- Clients ---- */

/* Starts no daemon yet, but reads the environment now. `settings` is NULL, or names and values in turn,
 * ending with a NULL name. A setting that is absent, NULL or "" is taken from its environment variable.
 *
 *   "endpoint"   COOP_ENDPOINT   comma-separated, tried in order: auto (the default: a private daemon,
 *                                started on demand), unix:PATH, http://HOST:PORT, https://HOST:PORT
 *   "token"      COOP_TOKEN      the bearer token for http and https
 *   "ca_file"    COOP_CA_FILE    certificates to trust, in place of the system's
 *   "timeout"    COOP_TIMEOUT    how long a call may wait for one endpoint, such as "30s"; by default "10m"
 *   "toolkit"    COOPD_TOOLKIT   comma-separated CUDA toolkits for the private daemon; each list has its own
 *   "daemon"     COOP_DAEMON     the coopd to start; by default the one beside the library, or on PATH
 *   "autostart"  COOP_AUTOSTART  "false" uses the private daemon only if it is running
 *   "node"       COOP_NODE       "false" keeps the set-up of the machine's daemon from the private one
 *   "trace"      COOP_TRACE      a file that gains a line for each distinct request, for `coopctl pack`
 */
CoopStatus coop_client_open(const char *const *settings, CoopClient **client, CoopError **error);
void coop_client_close(CoopClient *client);

/* ---- Requests ----
 *
 * Fields and values are the protocol's. Building reports nothing: the first failure stays with the request,
 * and is returned by the call that sends it. That holds for a NULL request too, which means no memory. */

/* In place of a primitive's index: the top level of the request. */
enum { COOP_BUNDLE = -1 };

CoopRequest *coop_request_new(void);
/* A request from `size` bytes of JSON. It can be built on like any other. */
CoopRequest *coop_request_from_json(const char *json, size_t size);
void coop_request_free(CoopRequest *request);

/* Adds a primitive and returns its index, which is also its index in the artifact. */
int coop_request_add(CoopRequest *request, const char *op);

/* Sets a field of a primitive or of COOP_BUNDLE. A dot leads into an object, as in "operator.symbol",
 * "dtype.size" and "options.max_registers". Booleans are "true" and "false", or 1 and 0. NULL unsets. */
void coop_request_set(CoopRequest *request, int primitive, const char *field, const char *value);
void coop_request_set_int(CoopRequest *request, int primitive, const char *field, int64_t value);
/* Extends a list: "with" by a name, or "block_dim" by a dimension such as "8". */
void coop_request_append(CoopRequest *request, int primitive, const char *field, const char *value);

/* Copies in the caller's code, for coop_link. `type` is "cuda", "header", "ptx" or "ltoir". A source is bytes
 * in any encoding that has no NUL. */
void coop_request_add_input(CoopRequest *request, const char *name, const char *type, const void *data,
                            size_t size);
/* The same for code that was read from the file `path`, so that the headers beside that can be found. */
void coop_request_add_source(CoopRequest *request, const char *name, const char *type, const void *data,
                             size_t size, const char *path);
/* Reads the headers that the inputs include, and adds them. Each is sought as by nvcc: if it is in quotes,
 * beside the including file; then among the inputs; then in `directories`, as with -I. That list ends with
 * NULL, or is NULL. What is not found is left to the toolkit. Call this once, after the inputs and "options".
 */
void coop_request_add_headers(CoopRequest *request, const char *const *directories);

/* ---- Calls ---- */

/* The primitives as LTO-IR, PTX or CUDA C++. */
CoopStatus coop_compile(CoopClient *client, const CoopRequest *request, CoopArtifact **artifact,
                        CoopError **error);
/* Symbols, signatures and source, without compiling: no data, and -1 for what only a compile can tell. */
CoopStatus coop_plan(CoopClient *client, const CoopRequest *request, CoopArtifact **artifact,
                     CoopError **error);
/* The primitives and the request's inputs as one cubin, or as PTX. */
CoopStatus coop_link(CoopClient *client, const CoopRequest *request, CoopArtifact **artifact,
                     CoopError **error);
/* A stored artifact, by its key of 64 hex digits. */
CoopStatus coop_fetch(CoopClient *client, const char *key, CoopArtifact **artifact, CoopError **error);

/* The text of a route such as "/v1/info", "/v1/primitives" or "/metrics". Free it with coop_text_free. */
CoopStatus coop_get(CoopClient *client, const char *path, char **text, CoopError **error);
void coop_text_free(char *text);

/* Ends the first daemon that answers on a unix socket, and waits until it has gone. Never starts one. */
CoopStatus coop_stop(CoopClient *client, CoopError **error);

/* ---- Calls that do not block ----
 *
 * A queue is for one thread at a time, and not for a forked child. Close it before its client. */

typedef enum CoopRoute { COOP_ROUTE_COMPILE = 0, COOP_ROUTE_PLAN = 1, COOP_ROUTE_LINK = 2 } CoopRoute;

/* Either the artifact or the error is set, and is the caller's to free. */
typedef struct CoopCompletion {
    uint64_t ticket;
    void *context;
    CoopStatus status;
    CoopArtifact *artifact;
    CoopError *error;
} CoopCompletion;

CoopStatus coop_queue_open(CoopClient *client, CoopQueue **queue, CoopError **error);
/* Withdraws and forgets what has not been collected. */
void coop_queue_close(CoopQueue *queue);
/* Watch it for reading, and only that. It is readable when coop_queue_next has work to do. */
int coop_queue_descriptor(const CoopQueue *queue);
/* Copies the request. After COOP_OK it completes exactly once. `ticket` may be NULL. */
CoopStatus coop_queue_submit(CoopQueue *queue, CoopRoute route, const CoopRequest *request, void *context,
                             uint64_t *ticket, CoopError **error);
/* Does the work that is due. Returns 1 with a completion; call it until it returns 0. */
int coop_queue_next(CoopQueue *queue, CoopCompletion *completion);
/* Returns 1 if the request will now complete with COOP_ERROR_CANCELLED, and 0 if it has its answer. */
int coop_queue_cancel(CoopQueue *queue, uint64_t ticket);

/* ---- Artifacts ----
 *
 * All that is read from an artifact lives as long as the artifact. A string that does not apply is "". */

typedef struct CoopArtifactInfo {
    const char *key;
    const char *format; /* "ltoir", "ptx", "source" or "cubin" */
    const char *arch;   /* such as "sm_90" */
    const char *abi;    /* "c" or "numba" */
    const char *nvrtc;  /* the compiler's version */
    const char *cccl;
    const char *header;   /* C++ that declares every primitive */
    const char *source;   /* from coop_plan: the generated CUDA C++ */
    const char *log;      /* from coop_link: the compiler's warnings */
    const char *cache;    /* "memory", "pack", "disk", "shared", "joined" or "compiled" */
    const char *endpoint; /* the one that answered */
    const char *manifest; /* the daemon's whole description, as JSON */
    int primitive_count;
    int extern_count;
    int64_t shared_bytes; /* at most this much static shared memory is added to a kernel */
    /* Room for the primitives with "storage": "caller", taking turns in one region, or side by side. */
    int64_t overlaid_size, overlaid_align;
    int64_t exclusive_size, exclusive_align;
    /* The most registers a thread with which block_dim can be launched; -1 in a record that does not say. */
    int64_t max_registers;
    int kernel_count; /* from coop_link */
} CoopArtifactInfo;

typedef struct CoopPrimitiveInfo {
    const char *op; /* canonical: "reduce" for "sum" */
    const char *symbol;
    const char *declaration;
    const char *sync;          /* the group whose barrier it ends with, such as "block", or "none" */
    const char *storage_owner; /* "internal", "caller" or "none" */
    const char *storage_scope; /* the group that one instance of the scratch serves */
    int64_t storage_size, storage_align, storage_instances;
    int64_t exclusive_offset; /* of its storage in the side-by-side layout; -1 unless the caller owns it */
    int param_count;
    const char *implementation; /* "own" or "cub" */
    /* grid_prefix and next_tile: `state` has state_bytes + tiles * state_bytes_per_tile. -1 for other ops. */
    int64_t state_bytes, state_bytes_per_tile;
} CoopPrimitiveInfo;

typedef struct CoopParamInfo {
    const char *name;
    const char *dtype;     /* such as "int32"; "opaque" for one that is only a size and an alignment */
    const char *direction; /* "in", "out" or "inout" */
    int64_t count;         /* the elements behind a pointer; -1 if the request does not fix that */
    int pointer;           /* 0 if it is passed by value */
} CoopParamInfo;

/* An operator, comparator or predicate that the caller must link in. */
typedef struct CoopExternInfo {
    const char *symbol;
    const char *declaration;
} CoopExternInfo;

typedef struct CoopKernelInfo {
    const char *name; /* as C++ writes it, such as "scale<3>" */
    const char *symbol;
    int param_count;
    unsigned block_dim[3], cluster_dim[3];        /* that it must be launched with; zeros for any */
    int64_t registers, local_bytes, shared_bytes; /* -1 where the record does not say */
    int64_t dynamic_shared_bytes;                 /* a launch has at least these */
    int64_t rows_per_block;                       /* 0 unless it works on rows */
} CoopKernelInfo;

typedef struct CoopKernelParamInfo {
    const char *name;
    const char *type; /* such as "float const*" */
    const char
        *dtype; /* of the value, or what it points to: a number's, "void", "opaque", or "" if unknown */
    int64_t size;
    int pointer;
    int written; /* the kernel may write to what it points to */
    int state;   /* that is a look-back's state, which a launch zeroes */
} CoopKernelParamInfo;

/* The LTO-IR, PTX, source or cubin. It is aligned to 8, and followed by a NUL that `*size` does not count. */
const void *coop_artifact_data(const CoopArtifact *artifact, size_t *size);
const CoopArtifactInfo *coop_artifact_info(const CoopArtifact *artifact);
/* These four return NULL for an index out of range. */
const CoopPrimitiveInfo *coop_artifact_primitive(const CoopArtifact *artifact, int primitive);
const CoopParamInfo *coop_artifact_param(const CoopArtifact *artifact, int primitive, int param);
const CoopExternInfo *coop_artifact_extern(const CoopArtifact *artifact, int index);
const CoopKernelInfo *coop_artifact_kernel(const CoopArtifact *artifact, int kernel);
void coop_artifact_free(CoopArtifact *artifact);

/* ---- Launching ----
 *
 * NVIDIA's driver is loaded by the first call that needs a GPU. Threads may launch one kernel at once. */

typedef enum CoopArgumentKind {
    COOP_ARGUMENT_INTEGER = 1,   /* `integer`; for a pointer, an address that nothing checks */
    COOP_ARGUMENT_UNSIGNED = 2,  /* the same bits, as uint64_t */
    COOP_ARGUMENT_REAL = 3,      /* `real`, and `imaginary` */
    COOP_ARGUMENT_ARRAY = 4,     /* in memory that a GPU can reach */
    COOP_ARGUMENT_HOST_ARRAY = 5 /* copied to the GPU, and back if it is written; or the bytes of a struct */
} CoopArgumentKind;

/* CU_STREAM_LEGACY, since here NULL means that no stream is stated. */
#define COOP_DEFAULT_STREAM ((void *)1)

typedef struct CoopArgument {
    CoopArgumentKind kind;
    const char *dtype; /* of an array's items, such as "float32". A number needs one only to fill a struct */
    int64_t integer;
    double real, imaginary;

    void *data;
    int64_t count;          /* the items of an array that has no `shape` */
    int64_t item_size;      /* needed only for a dtype that is no number */
    const int64_t *shape;   /* of `rank` axes, or NULL */
    const int64_t *strides; /* in bytes, or NULL for row-major order */
    int rank;
    int is_read_only;
    int has_device, device; /* its GPU, if the caller knows it */
    void *stream;           /* the CUstream on which its owner is working, or NULL */
    void *reserved[2];
} CoopArgument;

typedef struct CoopLaunch {
    unsigned grid[3];    /* with a first size of 0 the arguments are checked, and nothing runs */
    unsigned block[3];   /* zeros for the kernel's own */
    unsigned cluster[3]; /* likewise */
    int is_cooperative;  /* all blocks run at once, so that the grid can synchronise */
    size_t shared_bytes; /* dynamic */
    void *stream;        /* a CUstream, or NULL for that of the arrays */
    int64_t rows;        /* for a kernel on rows, in place of the grid */
    void *reserved[3];
} CoopLaunch;

typedef struct CoopGpuInfo {
    int device; /* the driver's ordinal */
    const char *name;
    const char *arch;
    const char *driver; /* the newest CUDA that it runs, such as "13.0" */
} CoopGpuInfo;

CoopArgument coop_integer(int64_t value);
CoopArgument coop_real(double value);
CoopArgument coop_array(const void *data, const char *dtype, int64_t count);
CoopArgument coop_host_array(const void *data, const char *dtype, int64_t count);

/* The GPU that a launch on these arguments goes to. With none it is the current context's, or the first. */
CoopStatus coop_gpu_for(const CoopArgument *arguments, int count, const CoopGpuInfo **gpu, CoopError **error);

/* By its name, its symbol, or one of the link's name_expressions. The artifact may be freed before it. */
CoopStatus coop_kernel_open(const CoopArtifact *artifact, const char *name, CoopKernel **kernel,
                            CoopError **error);
void coop_kernel_close(CoopKernel *kernel);
const CoopKernelInfo *coop_kernel_info(const CoopKernel *kernel);
/* NULL for an index out of range. */
const CoopKernelParamInfo *coop_kernel_param(const CoopKernel *kernel, int param);

/* Converts each argument as C would, or refuses it. It returns once the kernel is queued; with a host array,
 * once it has run. */
CoopStatus coop_launch(CoopKernel *kernel, const CoopLaunch *launch, const CoopArgument *arguments, int count,
                       CoopError **error);
/* Times that launch on copies of the arrays that it may write, and leaves the caller's as they were. It waits
 * for the GPU, so during a graph's capture it fails, with the code "capturing". */
CoopStatus coop_rehearse(CoopKernel *kernel, const CoopLaunch *launch, const CoopArgument *arguments,
                         int count, double *microseconds, CoopError **error);
/* Loads it on that GPU, as its first launch there would. `function`, for the CUfunction, may be NULL. */
CoopStatus coop_kernel_load(CoopKernel *kernel, int device, void **function, CoopError **error);
/* The CUlibrary that the artifact's kernels run from, in which to find their variables. */
CoopStatus coop_artifact_load(CoopArtifact *artifact, void **library, CoopError **error);
/* Why a kernel from coop_launch has trapped, or NULL. Valid until this thread's next call. */
const char *coop_last_trap(void);

/* ---- Kernels that a frontend compiles itself ----
 *
 * `name` is 64 hex digits: a digest of all that the code depends on. A caller is given only what it has
 * stored. */

/* From a cubin, and a manifest in JSON with its "arch" and its "kernels". With "format": "ptx", from PTX. */
CoopStatus coop_artifact_new(const char *manifest, const void *data, size_t size, CoopArtifact **artifact,
                             CoopError **error);
/* With a NULL `claim` a miss is COOP_ERROR_NOT_FOUND. Otherwise the call waits while another process compiles
 * the kernel, and sets one of the two, and the other to NULL. With the claim, compile, store, and then free
 * it. */
CoopStatus coop_fetch_kernel(CoopClient *client, const char *name, CoopArtifact **artifact, CoopClaim **claim,
                             CoopError **error);
CoopStatus coop_store_kernel(CoopClient *client, const char *name, const CoopArtifact *artifact,
                             CoopError **error);
/* If nothing was stored, the next process that waits gets the claim. So it does if this one dies. */
void coop_claim_free(CoopClaim *claim);

#ifdef __cplusplus
}
#endif

#endif
