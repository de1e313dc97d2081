// Sharing memory and events with other processes and with graphics APIs, which the CPU device cannot do.
#pragma once

#define HIP_IPC_HANDLE_SIZE 64
#define hipIpcMemLazyEnablePeerAccess 1

typedef struct hipIpcMemHandle_st { char reserved[HIP_IPC_HANDLE_SIZE]; } hipIpcMemHandle_t;
typedef struct hipIpcEventHandle_st { char reserved[HIP_IPC_HANDLE_SIZE]; } hipIpcEventHandle_t;

HIPLOADER_UNSUPPORTED(hipIpcCloseMemHandle, (void*))
HIPLOADER_UNSUPPORTED(hipIpcGetEventHandle, (hipIpcEventHandle_t*, hipEvent_t))
HIPLOADER_UNSUPPORTED(hipIpcGetMemHandle, (hipIpcMemHandle_t*, void*))
HIPLOADER_UNSUPPORTED(hipIpcOpenEventHandle, (hipEvent_t*, hipIpcEventHandle_t))
HIPLOADER_UNSUPPORTED(hipIpcOpenMemHandle, (void**, hipIpcMemHandle_t, unsigned))

typedef void* hipExternalMemory_t;

#define hipExternalMemoryDedicated 1

typedef enum hipExternalMemoryHandleType {
  hipExternalMemoryHandleTypeOpaqueFd = 1, hipExternalMemoryHandleTypeOpaqueWin32, hipExternalMemoryHandleTypeOpaqueWin32Kmt,
  hipExternalMemoryHandleTypeD3D12Heap, hipExternalMemoryHandleTypeD3D12Resource, hipExternalMemoryHandleTypeD3D11Resource,
  hipExternalMemoryHandleTypeD3D11ResourceKmt, hipExternalMemoryHandleTypeNvSciBuf,
} hipExternalMemoryHandleType;

typedef struct hipExternalMemoryHandleDesc {
  hipExternalMemoryHandleType type;
  union {
    int fd;
    struct { void* handle; const void* name; } win32;
    const void* nvSciBufObject;
  } handle;
  unsigned long long size;
  unsigned flags, reserved[16];
} hipExternalMemoryHandleDesc;

typedef struct hipExternalMemoryBufferDesc {
  unsigned long long offset, size;
  unsigned flags, reserved[16];
} hipExternalMemoryBufferDesc;

typedef struct hipExternalMemoryMipmappedArrayDesc {
  unsigned long long offset;
  hipChannelFormatDesc formatDesc;
  hipExtent extent;
  unsigned flags, numLevels;
} hipExternalMemoryMipmappedArrayDesc;

HIPLOADER_UNSUPPORTED(hipDestroyExternalMemory, (hipExternalMemory_t))
HIPLOADER_UNSUPPORTED(hipExternalMemoryGetMappedBuffer, (void**, hipExternalMemory_t, const hipExternalMemoryBufferDesc*))
HIPLOADER_UNSUPPORTED(hipExternalMemoryGetMappedMipmappedArray,
                      (hipMipmappedArray_t*, hipExternalMemory_t, const hipExternalMemoryMipmappedArrayDesc*))
HIPLOADER_UNSUPPORTED(hipImportExternalMemory, (hipExternalMemory_t*, const hipExternalMemoryHandleDesc*))

typedef void* hipExternalSemaphore_t;

typedef enum hipExternalSemaphoreHandleType {
  hipExternalSemaphoreHandleTypeOpaqueFd = 1, hipExternalSemaphoreHandleTypeOpaqueWin32, hipExternalSemaphoreHandleTypeOpaqueWin32Kmt,
  hipExternalSemaphoreHandleTypeD3D12Fence, hipExternalSemaphoreHandleTypeD3D11Fence, hipExternalSemaphoreHandleTypeNvSciSync,
  hipExternalSemaphoreHandleTypeKeyedMutex, hipExternalSemaphoreHandleTypeKeyedMutexKmt,
  hipExternalSemaphoreHandleTypeTimelineSemaphoreFd, hipExternalSemaphoreHandleTypeTimelineSemaphoreWin32,
} hipExternalSemaphoreHandleType;

typedef struct hipExternalSemaphoreHandleDesc {
  hipExternalSemaphoreHandleType type;
  union {
    int fd;
    struct { void* handle; const void* name; } win32;
    const void* NvSciSyncObj;
  } handle;
  unsigned flags, reserved[16];
} hipExternalSemaphoreHandleDesc;

typedef struct hipExternalSemaphoreSignalParams {
  struct {
    struct { unsigned long long value; } fence;
    union { void* fence; unsigned long long reserved; } nvSciSync;
    struct { unsigned long long key; } keyedMutex;
    unsigned reserved[12];
  } params;
  unsigned flags, reserved[16];
} hipExternalSemaphoreSignalParams;

typedef struct hipExternalSemaphoreWaitParams {
  struct {
    struct { unsigned long long value; } fence;
    union { void* fence; unsigned long long reserved; } nvSciSync;
    struct { unsigned long long key; unsigned timeoutMs; } keyedMutex;
    unsigned reserved[10];
  } params;
  unsigned flags, reserved[16];
} hipExternalSemaphoreWaitParams;

HIPLOADER_UNSUPPORTED(hipDestroyExternalSemaphore, (hipExternalSemaphore_t))
HIPLOADER_UNSUPPORTED(hipImportExternalSemaphore, (hipExternalSemaphore_t*, const hipExternalSemaphoreHandleDesc*))
HIPLOADER_UNSUPPORTED(hipSignalExternalSemaphoresAsync,
                      (const hipExternalSemaphore_t*, const hipExternalSemaphoreSignalParams*, unsigned, hipStream_t))
HIPLOADER_UNSUPPORTED(hipWaitExternalSemaphoresAsync,
                      (const hipExternalSemaphore_t*, const hipExternalSemaphoreWaitParams*, unsigned, hipStream_t))

typedef struct hipGraphicsResource hipGraphicsResource, *hipGraphicsResource_t;

typedef enum hipGraphicsRegisterFlags {
  hipGraphicsRegisterFlagsNone, hipGraphicsRegisterFlagsReadOnly, hipGraphicsRegisterFlagsWriteDiscard,
  hipGraphicsRegisterFlagsSurfaceLoadStore = 4, hipGraphicsRegisterFlagsTextureGather = 8,
} hipGraphicsRegisterFlags;

HIPLOADER_UNSUPPORTED(hipGraphicsMapResources, (int, hipGraphicsResource_t*, hipStream_t HIPLOADER_DEFAULT(0)))
HIPLOADER_UNSUPPORTED(hipGraphicsResourceGetMappedPointer, (void**, size_t*, hipGraphicsResource_t))
HIPLOADER_UNSUPPORTED(hipGraphicsSubResourceGetMappedArray, (hipArray_t*, hipGraphicsResource_t, unsigned, unsigned))
HIPLOADER_UNSUPPORTED(hipGraphicsUnmapResources, (int, hipGraphicsResource_t*, hipStream_t HIPLOADER_DEFAULT(0)))
HIPLOADER_UNSUPPORTED(hipGraphicsUnregisterResource, (hipGraphicsResource_t))
