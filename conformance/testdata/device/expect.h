// Each kernel here takes a Report and checks itself. Every thread of the launch runs it.
#pragma once

struct Report {
  unsigned checks, failures;
  struct { unsigned long long line, thread, got, want; } first[32];
};

// Hides a value from the optimiser, so that the device and not the compiler works on it.
template <class T> __device__ T opaque(T x) {
  volatile T hidden = x;
  return hidden;
}

template <class T> __device__ unsigned long long bits_of(T x) {
  unsigned long long bits = 0;
  memcpy(&bits, &x, sizeof x);
  return bits;
}

__device__ inline unsigned rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }

__device__ __noinline__ void record(Report* report, int line, unsigned long long got, unsigned long long want) {
  atomicAdd(&report->checks, 1);
  if (got == want) return;
  unsigned slot = atomicAdd(&report->failures, 1);
  if (slot < 32) report->first[slot] = {1ull * line, rank(), got, want};
}

template <class T, class Wanted> __device__ void expect(Report* report, int line, T got, Wanted want) {
  record(report, line, bits_of(got), bits_of(static_cast<T>(want)));
}

// Compares bits, so that 0 is not -0.
#define EXPECT(got, want) (expect(report, __LINE__, got, want))
#define EXPECT_TRUE(condition) EXPECT(bool(condition), true)
