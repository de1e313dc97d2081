"""Checks that several tests make. The kernels share a source, so it is compiled once."""

import numpy as np

from hiploader import Out

SOURCE = """
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#define EACH(i, n) for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)

__global__ void add(const float* a, const float* b, float* c, int n) { EACH(i, n) c[i] = a[i] + b[i]; }
__global__ void copy(const void* from, void* to, long long n) { EACH(i, n) ((char*)to)[i] = ((const char*)from)[i]; }
__global__ void twice(__nv_bfloat16* x, int n) { EACH(i, n) x[i] = __float2bfloat16(2 * __bfloat162float(x[i])); }

struct Pair { int a, b; };
__global__ void scalars(double* out, unsigned long long big, float x, double y, bool truth, Pair pair, int* none) {
  out[0] = big % 1000, out[1] = x, out[2] = y, out[3] = truth, out[4] = pair.b, out[5] = !none;
}
"""


def add(a, b, want=None):
    want = a + b if want is None else want
    return {"code": SOURCE, "kernel": "add", "grid": 4, "block": 64, "args": [a, b, Out(want=want), a.size]}


def small_add(value):
    return add(np.full(100, value, "f"), np.arange(100, dtype="f"))


def copy(source, out, size):
    return {"code": SOURCE, "kernel": "copy", "grid": 8, "block": 64, "args": [source, out, size]}


# It makes the file MARK when it begins, and writes to it if it is left to finish.
SLEEPER = """
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int lazyLoad(void) {
  FILE* mark = fopen(getenv("MARK"), "w");
  sleep(50);
  return fputs("woke", mark), !fclose(mark);
}
"""


def sleeper(mark):
    return {"code": SLEEPER, "filename": "sleeper.c", "env": {"MARK": str(mark)}}
