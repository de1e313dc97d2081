// Arrays, textures and surfaces. The CPU device has none, so only their descriptions work.
#pragma once

#include <hiploader/device/texture_types.h>

typedef const struct hipArray* hipArray_const_t;
typedef struct hipMipmappedArray* hipMipmappedArray_t;
typedef const struct hipMipmappedArray* hipMipmappedArray_const_t;

#define hipArrayDefault 0
#define hipArrayLayered 1
#define hipArraySurfaceLoadStore 2
#define hipArrayCubemap 4
#define hipArrayTextureGather 8

static inline hipChannelFormatDesc hipCreateChannelDesc(int x, int y, int z, int w, hipChannelFormatKind kind) {
  hipChannelFormatDesc description = {x, y, z, w, kind};
  return description;
}
static inline hipChannelFormatDesc hipCreateChannelDescHalf(void) { return hipCreateChannelDesc(16, 0, 0, 0, hipChannelFormatKindFloat); }
static inline hipChannelFormatDesc hipCreateChannelDescHalf1(void) { return hipCreateChannelDescHalf(); }
static inline hipChannelFormatDesc hipCreateChannelDescHalf2(void) { return hipCreateChannelDesc(16, 16, 0, 0, hipChannelFormatKindFloat); }
static inline hipChannelFormatDesc hipCreateChannelDescHalf4(void) { return hipCreateChannelDesc(16, 16, 16, 16, hipChannelFormatKindFloat); }

#ifdef __cplusplus
namespace __hiploader {
template <class Texel> ElementOf<Texel> channel_of(int);
template <class Texel> Texel channel_of(...);
}  // namespace __hiploader

// A texel has one, two or four channels, of up to 32 bits.
template <class _Texel> hipChannelFormatDesc hipCreateChannelDesc() {
  using _Channel = decltype(__hiploader::channel_of<_Texel>(0));
  const int bits = 8 * sizeof(_Channel), count = sizeof(_Texel) / sizeof(_Channel);
  if (!__hip_internal::is_arithmetic<_Channel>::value || bits > 32 || count == 3) return {0, 0, 0, 0, hipChannelFormatKindNone};
  return {bits, count > 1 ? bits : 0, count > 2 ? bits : 0, count > 3 ? bits : 0,
          __hip_internal::is_floating_point<_Channel>::value ? hipChannelFormatKindFloat
          : __hip_internal::is_signed<_Channel>::value       ? hipChannelFormatKindSigned
                                                             : hipChannelFormatKindUnsigned};
}
#endif

HIPLOADER_UNSUPPORTED(hipArrayGetInfo, (hipChannelFormatDesc*, hipExtent*, unsigned*, hipArray_t))
HIPLOADER_UNSUPPORTED(hipFreeArray, (hipArray_t))
HIPLOADER_UNSUPPORTED(hipFreeMipmappedArray, (hipMipmappedArray_t))
HIPLOADER_UNSUPPORTED(hipGetChannelDesc, (hipChannelFormatDesc*, hipArray_const_t))
HIPLOADER_UNSUPPORTED(hipGetMipmappedArrayLevel, (hipArray_t*, hipMipmappedArray_const_t, unsigned))
HIPLOADER_UNSUPPORTED(hipMalloc3DArray, (hipArray_t*, const hipChannelFormatDesc*, hipExtent, unsigned))
HIPLOADER_UNSUPPORTED(hipMallocArray,
                      (hipArray_t*, const hipChannelFormatDesc*, size_t, size_t HIPLOADER_DEFAULT(0), unsigned HIPLOADER_DEFAULT(0)))
HIPLOADER_UNSUPPORTED(hipMallocMipmappedArray,
                      (hipMipmappedArray_t*, const hipChannelFormatDesc*, hipExtent, unsigned, unsigned HIPLOADER_DEFAULT(0)))
HIPLOADER_UNSUPPORTED(hipMemcpy2DArrayToArray,
                      (hipArray_t, size_t, size_t, hipArray_const_t, size_t, size_t, size_t, size_t, hipMemcpyKind))
HIPLOADER_UNSUPPORTED(hipMemcpy2DFromArray, (void*, size_t, hipArray_const_t, size_t, size_t, size_t, size_t, hipMemcpyKind))
HIPLOADER_UNSUPPORTED(hipMemcpy2DFromArrayAsync,
                      (void*, size_t, hipArray_const_t, size_t, size_t, size_t, size_t, hipMemcpyKind, hipStream_t HIPLOADER_DEFAULT(0)))
HIPLOADER_UNSUPPORTED(hipMemcpy2DToArray, (hipArray_t, size_t, size_t, const void*, size_t, size_t, size_t, hipMemcpyKind))
HIPLOADER_UNSUPPORTED(hipMemcpy2DToArrayAsync,
                      (hipArray_t, size_t, size_t, const void*, size_t, size_t, size_t, hipMemcpyKind, hipStream_t HIPLOADER_DEFAULT(0)))
HIPLOADER_UNSUPPORTED(hipMemcpyFromArray, (void*, hipArray_const_t, size_t, size_t, size_t, hipMemcpyKind))
HIPLOADER_UNSUPPORTED(hipMemcpyToArray, (hipArray_t, size_t, size_t, const void*, size_t, hipMemcpyKind))

typedef enum hipResourceType {
  hipResourceTypeArray, hipResourceTypeMipmappedArray, hipResourceTypeLinear, hipResourceTypePitch2D,
} hipResourceType;

typedef struct hipResourceDesc {
  hipResourceType resType;
  union {
    struct { hipArray_t array; } array;
    struct { hipMipmappedArray_t mipmap; } mipmap;
    struct { void* devPtr; hipChannelFormatDesc desc; size_t sizeInBytes; } linear;
    struct { void* devPtr; hipChannelFormatDesc desc; size_t width, height, pitchInBytes; } pitch2D;
  } res;
} hipResourceDesc;

typedef struct hipTextureDesc {
  hipTextureAddressMode addressMode[3];
  hipTextureFilterMode filterMode;
  hipTextureReadMode readMode;
  int sRGB;
  float borderColor[4];
  int normalizedCoords;
  unsigned maxAnisotropy;
  hipTextureFilterMode mipmapFilterMode;
  float mipmapLevelBias, minMipmapLevelClamp, maxMipmapLevelClamp;
} hipTextureDesc;

typedef enum hipResourceViewFormat {
  hipResViewFormatNone, hipResViewFormatUnsignedChar1, hipResViewFormatUnsignedChar2, hipResViewFormatUnsignedChar4,
  hipResViewFormatSignedChar1, hipResViewFormatSignedChar2, hipResViewFormatSignedChar4, hipResViewFormatUnsignedShort1,
  hipResViewFormatUnsignedShort2, hipResViewFormatUnsignedShort4, hipResViewFormatSignedShort1, hipResViewFormatSignedShort2,
  hipResViewFormatSignedShort4, hipResViewFormatUnsignedInt1, hipResViewFormatUnsignedInt2, hipResViewFormatUnsignedInt4,
  hipResViewFormatSignedInt1, hipResViewFormatSignedInt2, hipResViewFormatSignedInt4, hipResViewFormatHalf1, hipResViewFormatHalf2,
  hipResViewFormatHalf4, hipResViewFormatFloat1, hipResViewFormatFloat2, hipResViewFormatFloat4, hipResViewFormatUnsignedBlockCompressed1,
  hipResViewFormatUnsignedBlockCompressed2, hipResViewFormatUnsignedBlockCompressed3, hipResViewFormatUnsignedBlockCompressed4,
  hipResViewFormatSignedBlockCompressed4, hipResViewFormatUnsignedBlockCompressed5, hipResViewFormatSignedBlockCompressed5,
  hipResViewFormatUnsignedBlockCompressed6H, hipResViewFormatSignedBlockCompressed6H, hipResViewFormatUnsignedBlockCompressed7,
} hipResourceViewFormat;

typedef struct hipResourceViewDesc {
  hipResourceViewFormat format;
  size_t width, height, depth;
  unsigned firstMipmapLevel, lastMipmapLevel, firstLayer, lastLayer;
} hipResourceViewDesc;

HIPLOADER_UNSUPPORTED(hipCreateSurfaceObject, (hipSurfaceObject_t*, const hipResourceDesc*))
HIPLOADER_UNSUPPORTED(hipCreateTextureObject,
                      (hipTextureObject_t*, const hipResourceDesc*, const hipTextureDesc*, const hipResourceViewDesc*))
HIPLOADER_UNSUPPORTED(hipDestroySurfaceObject, (hipSurfaceObject_t))
HIPLOADER_UNSUPPORTED(hipDestroyTextureObject, (hipTextureObject_t))
HIPLOADER_UNSUPPORTED(hipGetTextureObjectResourceDesc, (hipResourceDesc*, hipTextureObject_t))
HIPLOADER_UNSUPPORTED(hipGetTextureObjectResourceViewDesc, (hipResourceViewDesc*, hipTextureObject_t))
HIPLOADER_UNSUPPORTED(hipGetTextureObjectTextureDesc, (hipTextureDesc*, hipTextureObject_t))
HIPLOADER_UNSUPPORTED(hipDeviceGetTexture1DLinearMaxWidth, (size_t*, const hipChannelFormatDesc*, int))
