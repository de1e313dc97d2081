__global__ void store(int* out, int value, long long offset) { out[offset] = value; }
__global__ void warp(int* out) { *out = warpSize; }
