// A program that follows the kernels' source. It launches each once, and then a small one many times.
int main() {
  const int elements = 1 << 22;
  float* buffers[4];
  for (float*& buffer : buffers)
    if (cudaMalloc(&buffer, 4 * elements) || cudaMemset(buffer, 0, 4 * elements)) return 1;
#define LAUNCH(kernel, blocks, threads, n) kernel<<<blocks, threads>>>(buffers[0], buffers[1], (int*)buffers[2], buffers[3], n);
  EACH_KERNEL
  for (int i = 0; i < SMALL_LAUNCHES; i++) LAUNCH(saxpy, 4, 256, 1024)
  for (float* buffer : buffers)
    if (cudaFree(buffer)) return 1;
}
