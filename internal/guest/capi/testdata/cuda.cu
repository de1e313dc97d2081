// CUDA's spellings, which on NVIDIA are the vendor's own.
#include <cuda.h>
#include <cuda_profiler_api.h>
#include <nvrtc.h>

#include <string>

#include "check.h"

#if !defined(__DRIVER_TYPES_H__) || !defined(__CUDA_RUNTIME_H__) || !defined(CUDA_VERSION)
#error samples test for these
#endif

// Samples overload on the two kinds of result.
static int kindOf(cudaError_t) { return 1; }
static int kindOf(CUresult) { return 2; }

__global__ void count(int* total) { atomicAdd(total, 1); }

CHECK(cudaRuntime) {
  cudaDeviceProp properties;
  OK(cudaGetDeviceProperties(&properties, 0));
  int *total, *got;
  OK(cudaMalloc(&total, sizeof(int)));
  OK(cudaMallocHost(&got, sizeof(int)));
  OK(cudaMemset(total, 0, sizeof(int)));
  OK(cudaProfilerStart());
  count<<<3, properties.warpSize>>>(total);
  OK(cudaProfilerStop());
  OK(cudaMemcpy(got, total, sizeof(int), cudaMemcpyDeviceToHost));
  GIVES(3 * properties.warpSize, *got);
  GIVES(1, kindOf(cudaGetLastError()));
}

CHECK(cudaDriver) {
  CUdevice device;
  CUcontext context;
  int major, minor;
  GIVES(2, kindOf(cuInit(0)));
  OK(cuDeviceGet(&device, 0));
  OK(cuDevicePrimaryCtxRetain(&context, device));
  OK(cuCtxSetCurrent(context));
  OK(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
  OK(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));

  nvrtcProgram program;
  std::string target = "--gpu-architecture=sm_" + std::to_string(10 * major + minor);
  const char* option = target.c_str();
  size_t bytes;
  OK(nvrtcCreateProgram(&program, "extern \"C\" __global__ void twice(int* x) { *x *= 2; }", "twice.cu", 0, nullptr, nullptr));
  OK(nvrtcCompileProgram(program, 1, &option));
  OK(nvrtcGetProgramLogSize(program, &bytes));
  GIVES(1, bytes);
  OK(nvrtcGetCUBINSize(program, &bytes));
  std::string code(bytes, 0);
  OK(nvrtcGetCUBIN(program, code.data()));

  CUmodule module;
  CUfunction twice;
  CUdeviceptr values;
  int got[2];
  OK(cuModuleLoadData(&module, code.data()));
  OK(cuModuleGetFunction(&twice, module, "twice"));
  OK(cuMemAlloc(&values, sizeof got));
  OK(cuMemsetD32(values, 21, 2));
  CUdeviceptr second = values + sizeof(int);
  void* args[] = {&second};
  OK(cuLaunchKernel(twice, 1, 1, 1, 1, 1, 1, 0, nullptr, args, nullptr));
  OK(cuMemcpyDtoH(got, values, sizeof got));
  EXPECT(got[0] == 21 && got[1] == 42);
  GIVES(CUDA_ERROR_NOT_FOUND, cuModuleGetFunction(&twice, module, "absent"));
}
