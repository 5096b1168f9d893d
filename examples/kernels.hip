// Kernels for `lanesmith run --grid`. They need no HIP headers:
//   clang-22 -x hip --cuda-device-only -nogpulib -nogpuinc --offload-arch=gfx942 -O3 -S kernels.hip -o kernels.s

#define KERNEL extern "C" __attribute__((global)) void
#define SHARED __attribute__((shared))
#define ITEM __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()
#define BARRIER() \
  (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), \
   __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))

KERNEL saxpy(float a, const float *x, float *y) {
  unsigned i = GROUP * __builtin_amdgcn_workgroup_size_x() + ITEM;
  y[i] += a * x[i];
}

// Each group of 128 sums its items' numbers.
KERNEL sum(int *out) {
  SHARED int partial[128];
  partial[ITEM] = GROUP * 128 + ITEM;
  for (unsigned step = 64; step > 0; step /= 2) {
    BARRIER();
    if (ITEM < step)
      partial[ITEM] += partial[ITEM + step];
  }
  if (ITEM == 0)
    out[GROUP] = partial[0];
}

// Wrong: no barrier orders the load after the other wave's store.
KERNEL reverse(int *data) {
  SHARED int copy[128];
  copy[ITEM] = 0;
  BARRIER();
  ((volatile int *)copy)[ITEM] = ITEM;
  data[ITEM] = copy[127 - ITEM];
}
