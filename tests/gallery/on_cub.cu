// The peers of the gallery's single-pass kernels, for ctypes.
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

struct IsPositive {
    template <class T>
    __device__ bool operator()(T item) const
    {
        return item > 0;
    }
};

#define DEFINE_PEERS(dtype, T)                                                                               \
    extern "C" int scan_##dtype(void *scratch, int room, const T *in, T *out, int size)                      \
    {                                                                                                        \
        size_t bytes = room;                                                                                 \
        return cub::DeviceScan::InclusiveSum(scratch, bytes, in, out, size);                                 \
    }                                                                                                        \
    extern "C" int compact_##dtype(void *scratch, int room, const T *in, T *out, int *kept, int size)        \
    {                                                                                                        \
        size_t bytes = room;                                                                                 \
        return cub::DeviceSelect::If(scratch, bytes, in, out, kept, size, IsPositive());                     \
    }

DEFINE_PEERS(int32, int)
DEFINE_PEERS(float32, float)

extern "C" int reduce_by_key(void *scratch, int room, const int *keys, const float *values, int *unique,
                             float *sums, int *runs, int size)
{
    size_t bytes = room;
    return cub::DeviceReduce::ReduceByKey(scratch, bytes, keys, unique, values, sums, runs,
                                          cuda::std::plus<>(), size);
}
