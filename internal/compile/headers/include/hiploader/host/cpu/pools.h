// Memory pools. The only one is the device's own.
#pragma once

typedef struct ihipMemPoolHandle_t* hipMemPool_t;

typedef enum hipMemPoolAttr {
  hipMemPoolReuseFollowEventDependencies = 1, hipMemPoolReuseAllowOpportunistic, hipMemPoolReuseAllowInternalDependencies,
  hipMemPoolAttrReleaseThreshold, hipMemPoolAttrReservedMemCurrent, hipMemPoolAttrReservedMemHigh, hipMemPoolAttrUsedMemCurrent,
  hipMemPoolAttrUsedMemHigh,
} hipMemPoolAttr;

HIPLOADER_FORWARD(hipDeviceGetDefaultMemPool, (hipMemPool_t* pool, int device), (pool, device))
HIPLOADER_FORWARD(hipDeviceSetMemPool, (int device, hipMemPool_t pool), (device, pool))
HIPLOADER_FORWARD(hipMemPoolSetAttribute, (hipMemPool_t pool, hipMemPoolAttr attribute, void* value), (pool, attribute, value))
HIPLOADER_FORWARD(hipMemPoolGetAttribute, (hipMemPool_t pool, hipMemPoolAttr attribute, void* value), (pool, attribute, value))
HIPLOADER_FORWARD_PLACED(hipMallocFromPoolAsync, (void** ptr, size_t bytes, hipMemPool_t pool, hipStream_t stream), (ptr, bytes, pool, stream))

static inline hipError_t hipDeviceGetMemPool(hipMemPool_t* pool, int device) { return hipDeviceGetDefaultMemPool(pool, device); }

#ifdef __cplusplus
template <class _Type> hipError_t hipMallocFromPoolAsync(_Type** ptr, size_t bytes, hipMemPool_t pool, hipStream_t stream) {
  return hipMallocFromPoolAsync((void**)ptr, bytes, pool, stream);
}
template <class _Type> hipError_t hipMallocAsync(_Type** ptr, size_t bytes, hipMemPool_t pool, hipStream_t stream) {
  return hipMallocFromPoolAsync((void**)ptr, bytes, pool, stream);
}
#endif

typedef enum hipMemAllocationType {
  hipMemAllocationTypeInvalid, hipMemAllocationTypePinned, hipMemAllocationTypeMax = 0x7fffffff,
} hipMemAllocationType;
typedef enum hipMemAllocationHandleType {
  hipMemHandleTypeNone, hipMemHandleTypePosixFileDescriptor, hipMemHandleTypeWin32, hipMemHandleTypeWin32Kmt = 4,
} hipMemAllocationHandleType;
typedef enum hipMemAccessFlags {
  hipMemAccessFlagsProtNone, hipMemAccessFlagsProtRead, hipMemAccessFlagsProtReadWrite = 3,
} hipMemAccessFlags;

typedef struct hipMemAccessDesc {
  hipMemLocation location;
  hipMemAccessFlags flags;
} hipMemAccessDesc;

typedef struct hipMemPoolProps {
  hipMemAllocationType allocType;
  hipMemAllocationHandleType handleTypes;
  hipMemLocation location;
  void* win32SecurityAttributes;
  size_t maxSize;
  unsigned char reserved[56];
} hipMemPoolProps;

typedef struct hipMemPoolPtrExportData { unsigned char reserved[64]; } hipMemPoolPtrExportData;

HIPLOADER_UNSUPPORTED(hipMemPoolCreate, (hipMemPool_t*, const hipMemPoolProps*))
HIPLOADER_UNSUPPORTED(hipMemPoolDestroy, (hipMemPool_t))
HIPLOADER_UNSUPPORTED(hipMemPoolExportPointer, (hipMemPoolPtrExportData*, void*))
HIPLOADER_UNSUPPORTED(hipMemPoolExportToShareableHandle, (void*, hipMemPool_t, hipMemAllocationHandleType, unsigned))
HIPLOADER_UNSUPPORTED(hipMemPoolGetAccess, (hipMemAccessFlags*, hipMemPool_t, hipMemLocation*))
HIPLOADER_UNSUPPORTED(hipMemPoolImportFromShareableHandle, (hipMemPool_t*, void*, hipMemAllocationHandleType, unsigned))
HIPLOADER_UNSUPPORTED(hipMemPoolImportPointer, (void**, hipMemPool_t, hipMemPoolPtrExportData*))
HIPLOADER_UNSUPPORTED(hipMemPoolSetAccess, (hipMemPool_t, const hipMemAccessDesc*, size_t))
HIPLOADER_UNSUPPORTED(hipMemPoolTrimTo, (hipMemPool_t, size_t))
