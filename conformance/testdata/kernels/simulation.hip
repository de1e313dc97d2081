#include <hip/hip_complex.h>

// Each body is x, y, z and mass. The block size divides n.
__global__ void nbody(float* accelerations, const float* packed, int n) {
  extern __shared__ float4 tile[];
  const float4* bodies = reinterpret_cast<const float4*>(packed);
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float3 own = make_float3(bodies[i].x, bodies[i].y, bodies[i].z), pull = make_float3(0, 0, 0);
  for (int start = 0; start < n; start += blockDim.x) {
    tile[threadIdx.x] = bodies[start + threadIdx.x];
    __syncthreads();
#pragma unroll 4
    for (int j = 0; j < blockDim.x; j++) {
      float3 d = make_float3(tile[j].x, tile[j].y, tile[j].z) - own;
      float inverse = rsqrtf(d.x * d.x + d.y * d.y + d.z * d.z + 0.01f);
      pull += d * (tile[j].w * inverse * inverse * inverse);
    }
    __syncthreads();
  }
  accelerations[3 * i] = pull.x, accelerations[3 * i + 1] = pull.y, accelerations[3 * i + 2] = pull.z;
}

// Visits the neighbours of the frontier. Each vertex has degree edges, and depth -1 until it is found.
__global__ void breadth_first_step(int* depth, int* next, int* next_count, const int* frontier, int count, const int* edges, int degree) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  int from = frontier[i];
  for (int e = 0; e < degree; e++) {
    int to = edges[from * degree + e];
    if (atomicCAS(&depth[to], -1, depth[from] + 1) == -1) next[atomicAdd(next_count, 1)] = to;
  }
}

__global__ void black_scholes(double* call, const double* spot, const double* strike, double rate, double volatility, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  double d = (log(spot[i] / strike[i]) + rate + volatility * volatility / 2) / volatility;
  call[i] = spot[i] * normcdf(d) - strike[i] * exp(-rate) * normcdf(d - volatility);
}

// One block transforms twice as many complex numbers as it has threads.
__global__ void fft(float* interleaved) {
  extern __shared__ float2 points[];
  hipFloatComplex* signal = reinterpret_cast<hipFloatComplex*>(interleaved);
  int n = 2 * blockDim.x, t = threadIdx.x;
  for (int i = t; i < n; i += blockDim.x) points[__brev(i) >> (__clz(n) + 1)] = signal[i];
  for (int half = 1; half < n; half *= 2) {
    __syncthreads();
    int k = t % half, low = 2 * (t - k) + k;
    float sine, cosine;
    sincospif(-float(k) / half, &sine, &cosine);
    hipFloatComplex turned = hipCmulf(make_hipFloatComplex(cosine, sine), points[low + half]);
    points[low + half] = hipCsubf(points[low], turned);
    points[low] = hipCaddf(points[low], turned);
  }
  __syncthreads();
  for (int i = t; i < n; i += blockDim.x) signal[i] = points[i];
}
