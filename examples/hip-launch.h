// What clang needs of HIP's headers to compile the host's half of kernels.hip.

struct dim3 {
  unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void *kernel, dim3 grid, dim3 group, void **arguments, __SIZE_TYPE__ shared_bytes,
                               struct ihipStream_t *stream);
