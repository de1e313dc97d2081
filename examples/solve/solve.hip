// Scales a vector so that its elements add up to total. It takes two kernels, and some memory of its own.

__global__ void sum(const float* in, float* result, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(result, in[i]);
}

__global__ void scale(const float* in, float* out, const float* sum, float total, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] * total / *sum;
}

void solve(const float* in, float* out, float total, int n) {
  float* partial;
  hipMalloc(&partial, sizeof(float));
  hipMemset(partial, 0, sizeof(float));
  int blocks = (n + 255) / 256;
  sum<<<blocks, 256>>>(in, partial, n);
  scale<<<blocks, 256>>>(in, out, partial, total, n);
  hipFree(partial);
}
