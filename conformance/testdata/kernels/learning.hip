#include <cfloat>
#include <cstdint>

#include "warp.h"

struct Sum { __device__ float operator()(float x, float y) const { return x + y; } };
struct Max { __device__ float operator()(float x, float y) const { return fmaxf(x, y); } };

// One warp for each row.
__global__ void softmax(float* out, const float* in, int rows, int width) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / warpSize, lane = threadIdx.x % warpSize;
  if (row >= rows) return;
  in += row * width, out += row * width;
  float top = -FLT_MAX, sum = 0;
  for (int i = lane; i < width; i += warpSize) top = fmaxf(top, in[i]);
  top = warp_reduce(top, Max());
  for (int i = lane; i < width; i += warpSize) sum += __expf(in[i] - top);
  sum = warp_reduce(sum, Sum());
  for (int i = lane; i < width; i += warpSize) out[i] = __fdividef(__expf(in[i] - top), sum);
}

// One block for each row, here and below.
__global__ void layer_norm(float* out, const float* in, const float* gain, const float* bias, int width) {
  in += blockIdx.x * width, out += blockIdx.x * width;
  float sum = 0, squares = 0;
  for (int i = threadIdx.x; i < width; i += blockDim.x) sum += in[i];
  float mean = block_reduce(sum, Sum()) / width;
  for (int i = threadIdx.x; i < width; i += blockDim.x) squares += (in[i] - mean) * (in[i] - mean);
  float scale = rsqrtf(block_reduce(squares, Sum()) / width + 1e-5f);
  for (int i = threadIdx.x; i < width; i += blockDim.x) out[i] = (in[i] - mean) * scale * gain[i] + bias[i];
}

// Causal, with a running softmax. Each thread has one dimension.
__global__ void attention(float* out, const float* queries, const float* keys, const float* values) {
  int width = blockDim.x, d = threadIdx.x;
  float query = queries[blockIdx.x * width + d] / sqrtf(width), top = -INFINITY, total = 0, mix = 0;
  for (int j = 0; j <= blockIdx.x; j++) {
    float score = block_reduce(query * keys[j * width + d], Sum()), new_top = max(top, score);
    float shrink = expf(top - new_top), weight = expf(score - new_top);
    total = total * shrink + weight;
    mix = mix * shrink + weight * values[j * width + d];
    top = new_top;
  }
  out[blockIdx.x * width + d] = mix / total;
}

__global__ void gelu(float* values, int quads) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= quads) return;
  auto gate = [](float x) { return 0.5f * x * (1 + erff(x * 0.70710678f)); };
  float4 v = reinterpret_cast<float4*>(values)[i];
  reinterpret_cast<float4*>(values)[i] = make_float4(gate(v.x), gate(v.y), gate(v.z), gate(v.w));
}

struct Quantiser {
  float scale;
  int zero_point;
  __device__ int8_t operator()(float x) const { return max(-128, min(127, __float2int_rn(x * scale) + zero_point)); }
};

__global__ void quantise(int8_t* out, const float* in, Quantiser quantiser, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = quantiser(in[i]);
}
