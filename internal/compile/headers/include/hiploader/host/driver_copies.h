// Copies in two and three dimensions, described as for CUDA's driver.
#pragma once

typedef struct HIP_MEMCPY3D {
  size_t srcXInBytes, srcY, srcZ, srcLOD;
  hipMemoryType srcMemoryType;
  const void* srcHost;
  hipDeviceptr_t srcDevice;
  hipArray_t srcArray;
  size_t srcPitch, srcHeight;
  size_t dstXInBytes, dstY, dstZ, dstLOD;
  hipMemoryType dstMemoryType;
  void* dstHost;
  hipDeviceptr_t dstDevice;
  hipArray_t dstArray;
  size_t dstPitch, dstHeight;
  size_t WidthInBytes, Height, Depth;
} HIP_MEMCPY3D;

typedef struct hip_Memcpy2D {
  size_t srcXInBytes, srcY;
  hipMemoryType srcMemoryType;
  const void* srcHost;
  hipDeviceptr_t srcDevice;
  hipArray_t srcArray;
  size_t srcPitch;
  size_t dstXInBytes, dstY;
  hipMemoryType dstMemoryType;
  void* dstHost;
  hipDeviceptr_t dstDevice;
  hipArray_t dstArray;
  size_t dstPitch;
  size_t WidthInBytes, Height;
} hip_Memcpy2D;

#ifdef HIPLOADER_NVIDIA
static inline CUmemorytype hiploaderMemoryType(hipMemoryType type) {
  return type == hipMemoryTypeArray ? CU_MEMORYTYPE_ARRAY : type > hipMemoryTypeDevice ? CU_MEMORYTYPE_UNIFIED : (CUmemorytype)type;
}

static inline hipError_t hiploaderDriverCopy(const HIP_MEMCPY3D* c, hipStream_t stream, int wait) {
  if (!c) return hiploaderFail(hipErrorInvalidValue);
  CUDA_MEMCPY3D copy = {c->srcXInBytes, c->srcY, c->srcZ, c->srcLOD, hiploaderMemoryType(c->srcMemoryType), c->srcHost,
                        (CUdeviceptr)c->srcDevice, (CUarray)c->srcArray, NULL, c->srcPitch, c->srcHeight,
                        c->dstXInBytes, c->dstY, c->dstZ, c->dstLOD, hiploaderMemoryType(c->dstMemoryType), c->dstHost,
                        (CUdeviceptr)c->dstDevice, (CUarray)c->dstArray, NULL, c->dstPitch, c->dstHeight,
                        c->WidthInBytes, c->Height, c->Depth};
  return wait ? HIPLOADER_CALL_DRIVER("hipMemcpy3D", (const CUDA_MEMCPY3D*), (&copy))
              : HIPLOADER_CALL_DRIVER("hipMemcpy3DAsync", (const CUDA_MEMCPY3D*, hipStream_t), (&copy, stream));
}
#else
HIPLOADER_FORWARD(hiploaderDriverCopy, (const HIP_MEMCPY3D* copy, hipStream_t stream, int wait), (copy, stream, wait))
#endif

static inline hipError_t hiploaderDriverCopy2D(const hip_Memcpy2D* c, hipStream_t stream, int wait) {
  if (!c) return hiploaderFail(hipErrorInvalidValue);
  HIP_MEMCPY3D copy = {c->srcXInBytes, c->srcY, 0, 0, c->srcMemoryType, c->srcHost, c->srcDevice, c->srcArray, c->srcPitch, 0,
                       c->dstXInBytes, c->dstY, 0, 0, c->dstMemoryType, c->dstHost, c->dstDevice, c->dstArray, c->dstPitch, 0,
                       c->WidthInBytes, c->Height, 1};
  return hiploaderDriverCopy(&copy, stream, wait);
}

static inline hipError_t hipDrvMemcpy3D(const HIP_MEMCPY3D* copy) { return hiploaderDriverCopy(copy, NULL, 1); }
static inline hipError_t hipDrvMemcpy3DAsync(const HIP_MEMCPY3D* copy, hipStream_t stream) { return hiploaderDriverCopy(copy, stream, 0); }
static inline hipError_t hipMemcpyParam2D(const hip_Memcpy2D* copy) { return hiploaderDriverCopy2D(copy, NULL, 1); }
static inline hipError_t hipDrvMemcpy2DUnaligned(const hip_Memcpy2D* copy) { return hipMemcpyParam2D(copy); }
static inline hipError_t hipMemcpyParam2DAsync(const hip_Memcpy2D* copy, hipStream_t stream HIPLOADER_DEFAULT(0)) {
  return hiploaderDriverCopy2D(copy, stream, 0);
}
