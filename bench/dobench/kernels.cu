extern "C" __global__ void nothing() {}

// Each thread copies 16 bytes.
extern "C" __global__ void copy(const float4* in, float4* out) {
  size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  out[i] = in[i];
}

// It is bound by arithmetic, and leaves 2 in every element.
extern "C" __global__ void settle(const float4* in, float4* out) {
  size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  float x = in[i].x;
  for (int round = 0; round < 4000; round++) x = 0.5f * x + 1;
  out[i] = {x, x, x, x};
}

// COPY makes the code of each of the equivalent kernels differ, so that each is compiled and loaded.
#ifdef COPY
__device__ int which = COPY;
#endif
