// Virtual memory, and stream operations on a word of memory. On NVIDIA they are calls of CUDA's driver.
#pragma once

typedef struct ihipMemGenericAllocationHandle* hipMemGenericAllocationHandle_t;

typedef enum hipMemAllocationGranularity_flags {
  hipMemAllocationGranularityMinimum, hipMemAllocationGranularityRecommended,
} hipMemAllocationGranularity_flags;

typedef struct hipMemAllocationProp {
  hipMemAllocationType type;
  hipMemAllocationHandleType requestedHandleType;
  hipMemLocation location;
  void* win32HandleMetaData;
  struct { unsigned char compressionType, gpuDirectRDMACapable; unsigned short usage; unsigned char reserved[4]; } allocFlags;
} hipMemAllocationProp;

HIPLOADER_DRIVER(hipMemAddressReserve, (void** ptr, size_t bytes, size_t alignment, void* wanted, unsigned long long flags),
                 (ptr, bytes, alignment, wanted, flags))
HIPLOADER_DRIVER(hipMemAddressFree, (void* ptr, size_t bytes), (ptr, bytes))
HIPLOADER_DRIVER(hipMemGetAllocationGranularity, (size_t* bytes, const hipMemAllocationProp* kind, hipMemAllocationGranularity_flags which),
                 (bytes, kind, which))
HIPLOADER_DRIVER(hipMemCreate,
                 (hipMemGenericAllocationHandle_t* memory, size_t bytes, const hipMemAllocationProp* kind, unsigned long long flags),
                 (memory, bytes, kind, flags))
HIPLOADER_DRIVER(hipMemGetAllocationPropertiesFromHandle, (hipMemAllocationProp* kind, hipMemGenericAllocationHandle_t memory),
                 (kind, memory))
HIPLOADER_DRIVER(hipMemRetainAllocationHandle, (hipMemGenericAllocationHandle_t* memory, void* ptr), (memory, ptr))
HIPLOADER_DRIVER(hipMemRelease, (hipMemGenericAllocationHandle_t memory), (memory))
HIPLOADER_DRIVER(hipMemMap, (void* ptr, size_t bytes, size_t offset, hipMemGenericAllocationHandle_t memory, unsigned long long flags),
                 (ptr, bytes, offset, memory, flags))
HIPLOADER_DRIVER(hipMemUnmap, (void* ptr, size_t bytes), (ptr, bytes))
HIPLOADER_DRIVER(hipMemSetAccess, (void* ptr, size_t bytes, const hipMemAccessDesc* access, size_t count), (ptr, bytes, access, count))
HIPLOADER_DRIVER(hipMemGetAccess, (unsigned long long* flags, const hipMemLocation* where, void* ptr), (flags, where, ptr))
HIPLOADER_DRIVER(hipMemExportToShareableHandle,
                 (void* shared, hipMemGenericAllocationHandle_t memory, hipMemAllocationHandleType type, unsigned long long flags),
                 (shared, memory, type, flags))
HIPLOADER_DRIVER(hipMemImportFromShareableHandle, (hipMemGenericAllocationHandle_t* memory, void* shared, hipMemAllocationHandleType type),
                 (memory, shared, type))

#define hipStreamWaitValueGte 0
#define hipStreamWaitValueEq 1
#define hipStreamWaitValueAnd 2
#define hipStreamWaitValueNor 3

HIPLOADER_DRIVER(hipStreamWriteValue32, (hipStream_t stream, void* ptr, uint32_t value, unsigned flags), (stream, ptr, value, flags))
HIPLOADER_DRIVER(hipStreamWriteValue64, (hipStream_t stream, void* ptr, uint64_t value, unsigned flags), (stream, ptr, value, flags))

// CUDA compares all the bits.
#define HIPLOADER_WAIT_VALUE(name, Word)                                                                                     \
  static inline hipError_t name(hipStream_t stream, void* ptr, Word value, unsigned flags, Word mask HIPLOADER_DEFAULT(~(Word)0)) { \
    if ((Word)~mask) return hiploaderUnsupported(#name);                                                                     \
    return HIPLOADER_CALL_DRIVER(#name, (hipStream_t, void*, Word, unsigned), (stream, ptr, value, flags));                  \
  }
HIPLOADER_WAIT_VALUE(hipStreamWaitValue32, uint32_t)
HIPLOADER_WAIT_VALUE(hipStreamWaitValue64, uint64_t)
