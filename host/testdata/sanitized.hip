// Overflows an int in its kernel if it is given an argument.
__global__ void reverse(int* out, int base) {
  __shared__ int values[64];
  values[threadIdx.x] = base + (int)threadIdx.x;
  __syncthreads();
  out[blockIdx.x * 64 + threadIdx.x] = values[63 - threadIdx.x];
}

int main(int argc, char**) {
  int *out, first = 0;
  hipMalloc(&out, 16 * 64 * sizeof(int));
  reverse<<<16, 64>>>(out, argc > 1 ? 2147483647 : 0);
  hipMemcpy(&first, out, sizeof first, hipMemcpyDeviceToHost);
  hipFree(out);
  return first != 63;
}
