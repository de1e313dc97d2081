// What NVIDIA has under HIP's names, and the CPU device lacks.
#include "check.h"

#ifndef __HIPLOADER_CPU__
#include <hipcub/hipcub.hpp>

__global__ void sumRanks(int* sum) {
  using Reduce = hipcub::BlockReduce<int, 64>;
  __shared__ Reduce::TempStorage storage;
  const int total = Reduce(storage).Reduce(int(threadIdx.x), hipcub::Sum());
  if (threadIdx.x == 0) *sum = total;
}

extern "C" int cubReduces() {
  int* sum;
  if (hipMallocManaged(&sum, sizeof *sum)) return 1;
  sumRanks<<<1, 64>>>(sum);
  return hipDeviceSynchronize() || *sum != 63 * 64 / 2;
}
#endif

// As programs do, each check gives up at the first call that fails.
#define MUST(...) \
  if ((__VA_ARGS__) != hipSuccess) abort()

__global__ void fetch(float* texel, hipTextureObject_t texture) { *texel = tex2D<float>(texture, 1, 1); }

CHECK(textures) {
  float texels[] = {1, 2, 3, 4}, *texel;
  hipChannelFormatDesc format = hipCreateChannelDesc<float>();
  hipResourceDesc resource = {};
  hipTextureDesc sampling = {};
  hipTextureObject_t texture;
  MUST(hipMallocArray(&resource.res.array.array, &format, 2, 2));
  MUST(hipMemcpy2DToArray(resource.res.array.array, 0, 0, texels, 8, 8, 2, hipMemcpyHostToDevice));
  MUST(hipCreateTextureObject(&texture, &resource, &sampling, nullptr));
  MUST(hipMallocManaged(&texel, sizeof *texel));
  fetch<<<1, 1>>>(texel, texture);
  MUST(hipDeviceSynchronize());
  GIVES(4, *texel);
}

CHECK(driverArrays) {
  int sent[] = {1, 2, 3, 4}, got = 0;
  HIP_ARRAY_DESCRIPTOR shape = {4, 0, HIP_AD_FORMAT_SIGNED_INT32, 1};
  hipArray_t array;
  MUST(hipArrayCreate(&array, &shape));
  MUST(hipMemcpyHtoA(array, 0, sent, sizeof sent));
  hip_Memcpy2D copy = {};
  copy.srcMemoryType = hipMemoryTypeArray, copy.srcArray = array, copy.srcXInBytes = 8;
  copy.dstMemoryType = hipMemoryTypeHost, copy.dstHost = &got, copy.dstPitch = copy.WidthInBytes = 4, copy.Height = 1;
  MUST(hipMemcpyParam2D(&copy));
  GIVES(3, got);
}

CHECK(pools) {
  hipMemPoolProps properties = {};
  properties.allocType = hipMemAllocationTypePinned, properties.location.type = hipMemLocationTypeDevice;
  hipMemPool_t pool;
  void* memory;
  uint64_t used = 0;
  MUST(hipMemPoolCreate(&pool, &properties));
  MUST(hipMallocFromPoolAsync(&memory, 4096, pool, 0));
  MUST(hipMemPoolGetAttribute(pool, hipMemPoolAttrUsedMemCurrent, &used));
  GIVES(4096, used);
}

CHECK(virtualMemory) {
  hipMemAllocationProp kind = {};
  kind.type = hipMemAllocationTypePinned, kind.location.type = hipMemLocationTypeDevice;
  size_t bytes = 0;
  int supported = 0;
  MUST(hipMemGetAllocationGranularity(&bytes, &kind, hipMemAllocationGranularityMinimum));
  OK(hipDeviceGetAttribute(&supported, hipDeviceAttributeVirtualMemoryManagementSupported, 0));
  EXPECT(bytes > 0 && supported);
}

extern "C" int goesOnWithout() {
  hipStream_t stream;
  unsigned mask = 1;
  for (int i = 0; i < 2; i++)
    if (hipExtStreamCreateWithCUMask(&stream, 1, &mask) != hipErrorNotSupported) return 1;
  return hipGetLastError() != hipErrorNotSupported;
}

extern "C" int returnsTheError() { return hipConfigureCall(1, 1); }
