// Times kernels on PoCL. It reads, on standard input, a line for each kernel:
//   name buffers grid.x grid.y block.x block.y n bytes-of-n
// and prints its median time in nanoseconds and the checksum of its first buffer.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

#define CHECK(call) \
  if (int code = (call)) return fprintf(stderr, "%s failed: %d\n", #call, code), 1

int main(int, char** argv) {
  const char* source = argv[1];
  const size_t elements = atol(argv[2]), runs = atol(argv[3]);
  cl_platform_id platform;
  cl_device_id device;
  CHECK(clGetPlatformIDs(1, &platform, nullptr));
  CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr));
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  CHECK(clBuildProgram(program, 1, &device, "", nullptr, nullptr));

  std::vector<float> values(elements), zeros(elements);
  for (size_t i = 0; i < elements; i++) values[i] = i * 7919 % 1009 / 1009.f;
  cl_mem buffers[3];
  for (cl_mem& b : buffers) b = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, elements * 4, values.data(), nullptr);

  char name[64];
  unsigned count;
  size_t grid[2], block[2], n, n_bytes;
  while (scanf("%63s %u %zu %zu %zu %zu %zu %zu", name, &count, grid, grid + 1, block, block + 1, &n, &n_bytes) == 8) {
    cl_kernel kernel = clCreateKernel(program, name, nullptr);
    for (unsigned i = 0; i < count; i++) CHECK(clSetKernelArg(kernel, i, sizeof(cl_mem), buffers + i));
    CHECK(clSetKernelArg(kernel, count, n_bytes, &n));
    CHECK(clEnqueueWriteBuffer(queue, buffers[0], true, 0, elements * 4, zeros.data(), 0, nullptr, nullptr));
    const size_t threads[] = {grid[0] * block[0], grid[1] * block[1]};
    std::vector<long> times;
    while (times.size() < runs) {
      auto start = std::chrono::steady_clock::now();
      CHECK(clEnqueueNDRangeKernel(queue, kernel, 2, nullptr, threads, block, 0, nullptr, nullptr));
      CHECK(clFinish(queue));
      times.push_back(std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count());
    }
    std::sort(times.begin(), times.end());
    CHECK(clEnqueueReadBuffer(queue, buffers[0], true, 0, elements * 4, values.data(), 0, nullptr, nullptr));
    double checksum = 0;
    for (size_t i = 0; i < elements; i++) checksum += values[i] * double(i % 251 + 1);
    printf("%ld %.17g\n", times[runs / 2], checksum);
    fflush(stdout);
  }
}
