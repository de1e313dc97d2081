// What a pointer points to. HIP has more kinds of memory than CUDA's runtime, so these types are ours on NVIDIA too.
#pragma once

typedef enum hipMemoryType {
  hipMemoryTypeUnregistered, hipMemoryTypeHost, hipMemoryTypeDevice, hipMemoryTypeManaged, hipMemoryTypeArray = 10, hipMemoryTypeUnified,
} hipMemoryType;

typedef struct hipPointerAttribute_t {
  hipMemoryType type;
  int device;
  void *devicePointer, *hostPointer;
  int isManaged;
  unsigned allocationFlags;
} hipPointerAttribute_t;

typedef enum hipPointer_attribute {
  HIP_POINTER_ATTRIBUTE_CONTEXT = 1, HIP_POINTER_ATTRIBUTE_MEMORY_TYPE, HIP_POINTER_ATTRIBUTE_DEVICE_POINTER,
  HIP_POINTER_ATTRIBUTE_HOST_POINTER, HIP_POINTER_ATTRIBUTE_P2P_TOKENS, HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS,
  HIP_POINTER_ATTRIBUTE_BUFFER_ID, HIP_POINTER_ATTRIBUTE_IS_MANAGED, HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
  HIP_POINTER_ATTRIBUTE_IS_LEGACY_HIP_IPC_CAPABLE, HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR, HIP_POINTER_ATTRIBUTE_RANGE_SIZE,
  HIP_POINTER_ATTRIBUTE_MAPPED, HIP_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES, HIP_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE,
  HIP_POINTER_ATTRIBUTE_ACCESS_FLAGS, HIP_POINTER_ATTRIBUTE_MEMPOOL_HANDLE,
} hipPointer_attribute;

#ifdef HIPLOADER_NVIDIA
static inline hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* ptr) {
  struct cudaPointerAttributes cuda;
  hipError_t error = cudaPointerGetAttributes(attributes ? &cuda : NULL, ptr);
  if (error) return error;
  hipPointerAttribute_t own = {(hipMemoryType)cuda.type, cuda.device, cuda.devicePointer, cuda.hostPointer, cuda.type == cudaMemoryTypeManaged, 0};
  *attributes = own;
  return hipSuccess;
}
HIPLOADER_DRIVER(hipPointerGetAttribute, (void* value, hipPointer_attribute attribute, hipDeviceptr_t ptr), (value, attribute, ptr))
HIPLOADER_DRIVER(hipMemGetAddressRange, (hipDeviceptr_t* base, size_t* bytes, hipDeviceptr_t ptr), (base, bytes, ptr))
#else
HIPLOADER_FORWARD(hipPointerGetAttributes, (hipPointerAttribute_t* attributes, const void* ptr), (attributes, ptr))
HIPLOADER_FORWARD(hipPointerGetAttribute, (void* value, hipPointer_attribute attribute, hipDeviceptr_t ptr), (value, attribute, ptr))
HIPLOADER_FORWARD(hipMemGetAddressRange, (hipDeviceptr_t* base, size_t* bytes, hipDeviceptr_t ptr), (base, bytes, ptr))
#endif
HIPLOADER_DRIVER(hipPointerSetAttribute, (const void* value, hipPointer_attribute attribute, hipDeviceptr_t ptr), (value, attribute, ptr))

static inline hipError_t hipDrvPointerGetAttributes(unsigned count, hipPointer_attribute* attributes, void** values, hipDeviceptr_t ptr) {
  hipError_t error = count && attributes && values ? hipSuccess : hiploaderFail(hipErrorInvalidValue);
  hipPointerAttribute_t all;
  if (!error) error = hipPointerGetAttributes(&all, ptr);
  for (unsigned i = 0; i < count && !error; i++) {
    // Here it is no error that the host cannot reach the memory.
    if (attributes[i] == HIP_POINTER_ATTRIBUTE_HOST_POINTER && values[i]) *(void**)values[i] = all.hostPointer;
    else error = hipPointerGetAttribute(values[i], attributes[i], ptr);
  }
  return error;
}

static inline hipError_t hipMemPtrGetInfo(void* ptr, size_t* bytes) {
  if (ptr) return hipPointerGetAttribute(bytes, HIP_POINTER_ATTRIBUTE_RANGE_SIZE, ptr);
  if (bytes) *bytes = 0;  // an allocation of no bytes is null
  return bytes ? hipSuccess : hiploaderFail(hipErrorInvalidValue);
}
