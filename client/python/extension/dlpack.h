/* As much of DLPack 1.x as a launch reads. Its binary interface is stable within a major version. */
#pragma once

#include <stdint.h>

enum { DLPACK_MAJOR = 1, DLPACK_CUDA = 2, DLPACK_CUDA_HOST = 3, DLPACK_CUDA_MANAGED = 13 };

typedef struct DlTensor {
    void *data;
    int32_t device_type, device;
    int32_t rank;
    uint8_t code, bits;
    uint16_t lanes;
    const int64_t *shape;
    const int64_t *strides; /* in items, or NULL */
    uint64_t byte_offset;
} DlTensor;

/* What a type's __dlpack_c_exchange_api__ holds. A call that fails has set Python's exception. */
typedef struct DlExchange {
    uint32_t major, minor;
    const struct DlExchange *earlier;
    void *allocate, *export_managed, *import_managed;
    int (*view)(void *object, DlTensor *tensor); /* may be NULL */
    int (*current_stream)(int32_t device_type, int32_t device, void **stream);
} DlExchange;
