// Allocating, copying and filling memory.
#pragma once

typedef enum hipMemcpyKind {
  hipMemcpyHostToHost,
  hipMemcpyHostToDevice,
  hipMemcpyDeviceToHost,
  hipMemcpyDeviceToDevice,
  hipMemcpyDefault,
} hipMemcpyKind;

typedef struct hipArray* hipArray_t;

typedef struct hipPos {
  size_t x, y, z;
} hipPos;

typedef struct hipExtent {
  size_t width, height, depth;
} hipExtent;

typedef struct hipPitchedPtr {
  void* ptr;
  size_t pitch, xsize, ysize;
} hipPitchedPtr;

typedef struct hipMemcpy3DParms {
  hipArray_t srcArray;
  hipPos srcPos;
  hipPitchedPtr srcPtr;
  hipArray_t dstArray;
  hipPos dstPos;
  hipPitchedPtr dstPtr;
  hipExtent extent;
  hipMemcpyKind kind;
} hipMemcpy3DParms;

static inline hipPos make_hipPos(size_t x, size_t y, size_t z) {
  hipPos position = {x, y, z};
  return position;
}

static inline hipExtent make_hipExtent(size_t width, size_t height, size_t depth) {
  hipExtent extent = {width, height, depth};
  return extent;
}

static inline hipPitchedPtr make_hipPitchedPtr(void* ptr, size_t pitch, size_t xsize, size_t ysize) {
  hipPitchedPtr pitched = {ptr, pitch, xsize, ysize};
  return pitched;
}

#define hipHostAllocDefault 0
#define hipHostAllocPortable 1
#define hipHostAllocMapped 2
#define hipHostAllocWriteCombined 4
#define hipHostRegisterDefault 0
#define hipHostRegisterPortable 1
#define hipHostRegisterMapped 2
#define hipHostRegisterIoMemory 4
#define hipHostRegisterReadOnly 8
#define hipMemAttachGlobal 1
#define hipMemAttachHost 2
#define hipMemAttachSingle 4
#define hipCpuDeviceId (-1)
#define hipInvalidDeviceId (-2)

HIPLOADER_FORWARD_PLACED(hipMalloc, (void** ptr, size_t bytes), (ptr, bytes))
HIPLOADER_FORWARD_PLACED(hipMallocPitch, (void** ptr, size_t* pitch, size_t width, size_t height), (ptr, pitch, width, height))
HIPLOADER_FORWARD_PLACED(hipMallocManaged, (void** ptr, size_t bytes, unsigned flags HIPLOADER_DEFAULT(hipMemAttachGlobal)), (ptr, bytes, flags))
HIPLOADER_FORWARD_PLACED(hipMallocAsync, (void** ptr, size_t bytes, hipStream_t stream), (ptr, bytes, stream))
HIPLOADER_FORWARD(hipFree, (void* ptr), (ptr))
HIPLOADER_FORWARD_PLACED(hipFreeAsync, (void* ptr, hipStream_t stream), (ptr, stream))
HIPLOADER_FORWARD_PLACED(hipHostAlloc, (void** ptr, size_t bytes, unsigned flags), (ptr, bytes, flags))
HIPLOADER_FORWARD_PLACED(hipHostMalloc, (void** ptr, size_t bytes, unsigned flags HIPLOADER_DEFAULT(0)), (ptr, bytes, flags))
HIPLOADER_FORWARD(hipFreeHost, (void* ptr), (ptr))
HIPLOADER_FORWARD(hipHostRegister, (void* ptr, size_t bytes, unsigned flags), (ptr, bytes, flags))
HIPLOADER_FORWARD(hipHostUnregister, (void* ptr), (ptr))
HIPLOADER_FORWARD(hipHostGetDevicePointer, (void** device, void* host, unsigned flags), (device, host, flags))
HIPLOADER_FORWARD(hipHostGetFlags, (unsigned* flags, void* host), (flags, host))
HIPLOADER_FORWARD(hipMemGetInfo, (size_t* available, size_t* total), (available, total))

static inline hipError_t hipMallocHost(void** ptr, size_t bytes) { return hipHostAlloc(ptr, bytes, hipHostAllocDefault); }

static inline hipError_t hipMalloc3D(hipPitchedPtr* pitched, hipExtent extent) {
  size_t rows;
  if (!pitched) return hiploaderFail(hipErrorInvalidValue);
  if (__builtin_mul_overflow(extent.height, extent.depth, &rows)) return hiploaderFail(hipErrorOutOfMemory);
  *pitched = make_hipPitchedPtr(NULL, 0, extent.width, extent.height);
  return hipMallocPitch(&pitched->ptr, &pitched->pitch, extent.width, rows);
}

HIPLOADER_FORWARD(hipMemcpy, (void* dst, const void* src, size_t bytes, hipMemcpyKind kind), (dst, src, bytes, kind))
HIPLOADER_FORWARD(hipMemcpyAsync, (void* dst, const void* src, size_t bytes, hipMemcpyKind kind, hipStream_t stream HIPLOADER_DEFAULT(0)),
                  (dst, src, bytes, kind, stream))
HIPLOADER_FORWARD(hipMemcpy3D, (const hipMemcpy3DParms* copy), (copy))
HIPLOADER_FORWARD(hipMemcpy3DAsync, (const hipMemcpy3DParms* copy, hipStream_t stream HIPLOADER_DEFAULT(0)), (copy, stream))
HIPLOADER_FORWARD(hipMemcpy2D, (void* dst, size_t dstPitch, const void* src, size_t srcPitch, size_t width, size_t height, hipMemcpyKind kind),
                  (dst, dstPitch, src, srcPitch, width, height, kind))
HIPLOADER_FORWARD(hipMemcpy2DAsync,
                  (void* dst, size_t dstPitch, const void* src, size_t srcPitch, size_t width, size_t height, hipMemcpyKind kind,
                   hipStream_t stream HIPLOADER_DEFAULT(0)),
                  (dst, dstPitch, src, srcPitch, width, height, kind, stream))

static inline hipError_t hipMemcpyPeerAsync(void* dst, int dstDevice, const void* src, int srcDevice, size_t bytes,
                                            hipStream_t stream HIPLOADER_DEFAULT(0)) {
  return dstDevice || srcDevice ? hiploaderFail(hipErrorInvalidDevice) : hipMemcpyAsync(dst, src, bytes, hipMemcpyDeviceToDevice, stream);
}
static inline hipError_t hipMemcpyPeer(void* dst, int dstDevice, const void* src, int srcDevice, size_t bytes) {
  return hipMemcpyPeerAsync(dst, dstDevice, src, srcDevice, bytes, NULL);
}

// Sets every element of valueBytes bytes in a box, whose width is in bytes. With wait, it
// returns once host code would see the result.
HIPLOADER_FORWARD(hiploaderFill, (const hipPitchedPtr* dst, const hipExtent* extent, unsigned value, unsigned valueBytes, hipStream_t stream, int wait),
                  (dst, extent, value, valueBytes, stream, wait))

static inline hipError_t hiploaderFillRows(void* dst, size_t pitch, size_t width, size_t height, unsigned value, unsigned valueBytes,
                                           hipStream_t stream, int wait) {
  hipPitchedPtr pitched = {dst, pitch, width, height};
  hipExtent extent = {width, height, 1};
  return hiploaderFill(&pitched, &extent, value, valueBytes, stream, wait);
}

static inline hipError_t hipMemset(void* dst, int value, size_t bytes) { return hiploaderFillRows(dst, bytes, bytes, 1, value, 1, NULL, 1); }
static inline hipError_t hipMemsetAsync(void* dst, int value, size_t bytes, hipStream_t stream HIPLOADER_DEFAULT(0)) {
  return hiploaderFillRows(dst, bytes, bytes, 1, value, 1, stream, 0);
}
static inline hipError_t hipMemset2D(void* dst, size_t pitch, int value, size_t width, size_t height) {
  return hiploaderFillRows(dst, pitch, width, height, value, 1, NULL, 1);
}
static inline hipError_t hipMemset2DAsync(void* dst, size_t pitch, int value, size_t width, size_t height, hipStream_t stream HIPLOADER_DEFAULT(0)) {
  return hiploaderFillRows(dst, pitch, width, height, value, 1, stream, 0);
}
static inline hipError_t hipMemset3D(hipPitchedPtr dst, int value, hipExtent extent) { return hiploaderFill(&dst, &extent, value, 1, NULL, 1); }
static inline hipError_t hipMemset3DAsync(hipPitchedPtr dst, int value, hipExtent extent, hipStream_t stream HIPLOADER_DEFAULT(0)) {
  return hiploaderFill(&dst, &extent, value, 1, stream, 0);
}

static inline hipError_t hiploaderFillElements(void* dst, unsigned value, unsigned valueBytes, size_t count, hipStream_t stream, int wait) {
  size_t bytes;
  if (__builtin_mul_overflow(count, valueBytes, &bytes)) return hiploaderFail(hipErrorInvalidValue);
  return hiploaderFillRows(dst, bytes, bytes, 1, value, valueBytes, stream, wait);
}

// Managed memory never moves, so a hint about it is only checked.
typedef enum hipMemoryAdvise {
  hipMemAdviseSetReadMostly = 1,
  hipMemAdviseUnsetReadMostly,
  hipMemAdviseSetPreferredLocation,
  hipMemAdviseUnsetPreferredLocation,
  hipMemAdviseSetAccessedBy,
  hipMemAdviseUnsetAccessedBy,
  hipMemAdviseSetCoarseGrain = 100,
  hipMemAdviseUnsetCoarseGrain,
} hipMemoryAdvise;

typedef enum hipMemLocationType { hipMemLocationTypeInvalid, hipMemLocationTypeDevice, hipMemLocationTypeHost } hipMemLocationType;

typedef struct hipMemLocation {
  hipMemLocationType type;
  int id;
} hipMemLocation;

HIPLOADER_FORWARD(hipMemPrefetchAsync, (const void* ptr, size_t bytes, int device, hipStream_t stream HIPLOADER_DEFAULT(0)),
                  (ptr, bytes, device, stream))
HIPLOADER_FORWARD(hipMemAdvise, (const void* ptr, size_t bytes, hipMemoryAdvise advice, int device), (ptr, bytes, advice, device))
HIPLOADER_FORWARD(hipStreamAttachMemAsync,
                  (hipStream_t stream, void* ptr, size_t bytes HIPLOADER_DEFAULT(0), unsigned flags HIPLOADER_DEFAULT(hipMemAttachSingle)),
                  (stream, ptr, bytes, flags))

typedef enum hipMemRangeAttribute {
  hipMemRangeAttributeReadMostly = 1, hipMemRangeAttributePreferredLocation, hipMemRangeAttributeAccessedBy,
  hipMemRangeAttributeLastPrefetchLocation, hipMemRangeAttributeCoherencyMode = 100,
} hipMemRangeAttribute;

HIPLOADER_UNSUPPORTED(hipMemRangeGetAttribute, (void*, size_t, hipMemRangeAttribute, const void*, size_t))
HIPLOADER_UNSUPPORTED(hipMemRangeGetAttributes, (void**, size_t*, hipMemRangeAttribute*, size_t, const void*, size_t))

// Gives the size of a __device__ variable, and checks that it has such bytes at the offset.
HIPLOADER_FORWARD(hiploaderSymbol, (size_t* size, const void* symbol, size_t offset, size_t bytes), (size, symbol, offset, bytes))

static inline hipError_t hipGetSymbolSize(size_t* bytes, const void* symbol) { return hiploaderSymbol(bytes, symbol, 0, 0); }

static inline hipError_t hiploaderSymbolRange(const void* symbol, size_t offset, size_t bytes) {
  size_t size;
  return hiploaderSymbol(&size, symbol, offset, bytes);
}

static inline hipError_t hipGetSymbolAddress(void** ptr, const void* symbol) {
  hipError_t error = ptr ? hiploaderSymbolRange(symbol, 0, 0) : hiploaderFail(hipErrorInvalidValue);
  if (!error) *ptr = (void*)symbol;
  return error;
}

// Also checks the direction of a copy, which must not be the reverse one.
static inline hipError_t hiploaderSymbolCopy(const void* symbol, size_t offset, size_t bytes, hipMemcpyKind kind, hipMemcpyKind reverse) {
  if (kind == hipMemcpyHostToHost || kind == reverse) return hiploaderFail(hipErrorInvalidMemcpyDirection);
  return hiploaderSymbolRange(symbol, offset, bytes);
}

static inline hipError_t hipMemcpyToSymbol(const void* symbol, const void* src, size_t bytes, size_t offset HIPLOADER_DEFAULT(0),
                                           hipMemcpyKind kind HIPLOADER_DEFAULT(hipMemcpyHostToDevice)) {
  hipError_t error = hiploaderSymbolCopy(symbol, offset, bytes, kind, hipMemcpyDeviceToHost);
  return error ? error : hipMemcpy((char*)symbol + offset, src, bytes, kind);
}

static inline hipError_t hipMemcpyFromSymbol(void* dst, const void* symbol, size_t bytes, size_t offset HIPLOADER_DEFAULT(0),
                                             hipMemcpyKind kind HIPLOADER_DEFAULT(hipMemcpyDeviceToHost)) {
  hipError_t error = hiploaderSymbolCopy(symbol, offset, bytes, kind, hipMemcpyHostToDevice);
  return error ? error : hipMemcpy(dst, (const char*)symbol + offset, bytes, kind);
}

static inline hipError_t hipMemcpyToSymbolAsync(const void* symbol, const void* src, size_t bytes, size_t offset HIPLOADER_DEFAULT(0),
                                                hipMemcpyKind kind HIPLOADER_DEFAULT(hipMemcpyHostToDevice),
                                                hipStream_t stream HIPLOADER_DEFAULT(0)) {
  hipError_t error = hiploaderSymbolCopy(symbol, offset, bytes, kind, hipMemcpyDeviceToHost);
  return error ? error : hipMemcpyAsync((char*)symbol + offset, src, bytes, kind, stream);
}

static inline hipError_t hipMemcpyFromSymbolAsync(void* dst, const void* symbol, size_t bytes, size_t offset HIPLOADER_DEFAULT(0),
                                                  hipMemcpyKind kind HIPLOADER_DEFAULT(hipMemcpyDeviceToHost),
                                                  hipStream_t stream HIPLOADER_DEFAULT(0)) {
  hipError_t error = hiploaderSymbolCopy(symbol, offset, bytes, kind, hipMemcpyHostToDevice);
  return error ? error : hipMemcpyAsync(dst, (const char*)symbol + offset, bytes, kind, stream);
}

#ifdef __cplusplus
template <class _Type> hipError_t hipMalloc(_Type** ptr, size_t bytes) { return hipMalloc((void**)ptr, bytes); }
template <class _Type> hipError_t hipMallocPitch(_Type** ptr, size_t* pitch, size_t width, size_t height) {
  return hipMallocPitch((void**)ptr, pitch, width, height);
}
template <class _Type> hipError_t hipMallocManaged(_Type** ptr, size_t bytes, unsigned flags = hipMemAttachGlobal) {
  return hipMallocManaged((void**)ptr, bytes, flags);
}
template <class _Type> hipError_t hipMallocAsync(_Type** ptr, size_t bytes, hipStream_t stream) { return hipMallocAsync((void**)ptr, bytes, stream); }
template <class _Type> hipError_t hipHostAlloc(_Type** ptr, size_t bytes, unsigned flags = 0) { return hipHostAlloc((void**)ptr, bytes, flags); }
template <class _Type> hipError_t hipMallocHost(_Type** ptr, size_t bytes, unsigned flags = 0) { return hipHostAlloc((void**)ptr, bytes, flags); }
template <class _Type> hipError_t hipHostGetDevicePointer(_Type** device, void* host, unsigned flags) {
  return hipHostGetDevicePointer((void**)device, host, flags);
}

static inline int hiploaderDeviceOf(hipMemLocation where) { return where.type == hipMemLocationTypeHost ? hipCpuDeviceId : where.id; }
static inline hipError_t hipMemPrefetchAsync(const void* ptr, size_t bytes, hipMemLocation where, unsigned, hipStream_t stream = 0) {
  return hipMemPrefetchAsync(ptr, bytes, hiploaderDeviceOf(where), stream);
}
static inline hipError_t hipMemAdvise(const void* ptr, size_t bytes, hipMemoryAdvise advice, hipMemLocation where) {
  return hipMemAdvise(ptr, bytes, advice, hiploaderDeviceOf(where));
}

// A symbol is named by the variable itself, as well as by its address.
template <class _Type> hipError_t hipGetSymbolSize(size_t* bytes, const _Type& symbol) { return hipGetSymbolSize(bytes, (const void*)&symbol); }
template <class _Type> hipError_t hipGetSymbolAddress(void** ptr, const _Type& symbol) { return hipGetSymbolAddress(ptr, (const void*)&symbol); }
template <class _Type>
hipError_t hipMemcpyToSymbol(const _Type& symbol, const void* src, size_t bytes, size_t offset = 0, hipMemcpyKind kind = hipMemcpyHostToDevice) {
  return hipMemcpyToSymbol((const void*)&symbol, src, bytes, offset, kind);
}
template <class _Type>
hipError_t hipMemcpyFromSymbol(void* dst, const _Type& symbol, size_t bytes, size_t offset = 0, hipMemcpyKind kind = hipMemcpyDeviceToHost) {
  return hipMemcpyFromSymbol(dst, (const void*)&symbol, bytes, offset, kind);
}
template <class _Type>
hipError_t hipMemcpyToSymbolAsync(const _Type& symbol, const void* src, size_t bytes, size_t offset = 0, hipMemcpyKind kind = hipMemcpyHostToDevice,
                                  hipStream_t stream = 0) {
  return hipMemcpyToSymbolAsync((const void*)&symbol, src, bytes, offset, kind, stream);
}
template <class _Type>
hipError_t hipMemcpyFromSymbolAsync(void* dst, const _Type& symbol, size_t bytes, size_t offset = 0, hipMemcpyKind kind = hipMemcpyDeviceToHost,
                                    hipStream_t stream = 0) {
  return hipMemcpyFromSymbolAsync(dst, (const void*)&symbol, bytes, offset, kind, stream);
}
#endif
