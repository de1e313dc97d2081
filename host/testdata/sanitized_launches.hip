// Is correct. Each launch reuses the stacks of the last, with other arguments and frames.
template <int N>
struct Values {
  int at[N];
};

template <int N>
__global__ void rotate(int* out, Values<N> values) {
  volatile int local[N];
  for (int i = 0; i < N; i++) local[i] = values.at[i];
  atomicAdd(out, __shfl_down(local[threadIdx.x % N], 1));
}

int main() {
  int *out, sum = 1;
  hipMalloc(&out, sizeof(int));
  hipMemset(out, 0, sizeof(int));
  for (int i = 0; i < 3; i++) {
    rotate<<<8, 64>>>(out, Values<1>{});
    rotate<<<8, 64>>>(out, Values<7>{});
    rotate<<<8, 64>>>(out, Values<200>{});
  }
  hipMemcpy(&sum, out, sizeof sum, hipMemcpyDeviceToHost);
  hipFree(out);
  return sum;
}
