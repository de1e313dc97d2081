// HIP's second way to describe arrays and textures. It follows CUDA's driver, whose layouts these types have.
#pragma once

typedef enum hipArray_Format {
  HIP_AD_FORMAT_UNSIGNED_INT8 = 1, HIP_AD_FORMAT_UNSIGNED_INT16, HIP_AD_FORMAT_UNSIGNED_INT32, HIP_AD_FORMAT_SIGNED_INT8 = 8,
  HIP_AD_FORMAT_SIGNED_INT16, HIP_AD_FORMAT_SIGNED_INT32, HIP_AD_FORMAT_HALF = 0x10, HIP_AD_FORMAT_FLOAT = 0x20,
} hipArray_Format;

typedef struct HIP_ARRAY_DESCRIPTOR {
  size_t Width, Height;
  hipArray_Format Format;
  unsigned NumChannels;
} HIP_ARRAY_DESCRIPTOR;

typedef struct HIP_ARRAY3D_DESCRIPTOR {
  size_t Width, Height, Depth;
  hipArray_Format Format;
  unsigned NumChannels, Flags;
} HIP_ARRAY3D_DESCRIPTOR;

HIPLOADER_DRIVER(hipArrayCreate, (hipArray_t* array, const HIP_ARRAY_DESCRIPTOR* shape), (array, shape))
HIPLOADER_DRIVER(hipArray3DCreate, (hipArray_t* array, const HIP_ARRAY3D_DESCRIPTOR* shape), (array, shape))
HIPLOADER_DRIVER(hipArrayGetDescriptor, (HIP_ARRAY_DESCRIPTOR* shape, hipArray_t array), (shape, array))
HIPLOADER_DRIVER(hipArray3DGetDescriptor, (HIP_ARRAY3D_DESCRIPTOR* shape, hipArray_t array), (shape, array))
HIPLOADER_DRIVER(hipArrayDestroy, (hipArray_t array), (array))
HIPLOADER_DRIVER(hipMipmappedArrayCreate, (hipMipmappedArray_t* mipmap, HIP_ARRAY3D_DESCRIPTOR* shape, unsigned levels),
                 (mipmap, shape, levels))
HIPLOADER_DRIVER(hipMipmappedArrayGetLevel, (hipArray_t* array, hipMipmappedArray_t mipmap, unsigned level), (array, mipmap, level))
HIPLOADER_DRIVER(hipMipmappedArrayDestroy, (hipMipmappedArray_t mipmap), (mipmap))

HIPLOADER_DRIVER(hipMemcpyAtoA, (hipArray_t dst, size_t dstOffset, hipArray_t src, size_t srcOffset, size_t bytes),
                 (dst, dstOffset, src, srcOffset, bytes))
HIPLOADER_DRIVER(hipMemcpyAtoD, (hipDeviceptr_t dst, hipArray_t src, size_t offset, size_t bytes), (dst, src, offset, bytes))
HIPLOADER_DRIVER(hipMemcpyAtoH, (void* dst, hipArray_t src, size_t offset, size_t bytes), (dst, src, offset, bytes))
HIPLOADER_DRIVER(hipMemcpyAtoHAsync, (void* dst, hipArray_t src, size_t offset, size_t bytes, hipStream_t stream),
                 (dst, src, offset, bytes, stream))
HIPLOADER_DRIVER(hipMemcpyDtoA, (hipArray_t dst, size_t offset, hipDeviceptr_t src, size_t bytes), (dst, offset, src, bytes))
HIPLOADER_DRIVER(hipMemcpyHtoA, (hipArray_t dst, size_t offset, const void* src, size_t bytes), (dst, offset, src, bytes))
HIPLOADER_DRIVER(hipMemcpyHtoAAsync, (hipArray_t dst, size_t offset, const void* src, size_t bytes, hipStream_t stream),
                 (dst, offset, src, bytes, stream))

typedef enum HIPresourcetype {
  HIP_RESOURCE_TYPE_ARRAY, HIP_RESOURCE_TYPE_MIPMAPPED_ARRAY, HIP_RESOURCE_TYPE_LINEAR, HIP_RESOURCE_TYPE_PITCH2D,
} HIPresourcetype;
typedef HIPresourcetype hipResourcetype;

typedef struct HIP_RESOURCE_DESC {
  HIPresourcetype resType;
  union {
    struct { hipArray_t hArray; } array;
    struct { hipMipmappedArray_t hMipmappedArray; } mipmap;
    struct { hipDeviceptr_t devPtr; hipArray_Format format; unsigned numChannels; size_t sizeInBytes; } linear;
    struct { hipDeviceptr_t devPtr; hipArray_Format format; unsigned numChannels; size_t width, height, pitchInBytes; } pitch2D;
    struct { int reserved[32]; } reserved;
  } res;
  unsigned flags;
} HIP_RESOURCE_DESC;

typedef enum HIPaddress_mode {
  HIP_TR_ADDRESS_MODE_WRAP, HIP_TR_ADDRESS_MODE_CLAMP, HIP_TR_ADDRESS_MODE_MIRROR, HIP_TR_ADDRESS_MODE_BORDER,
} HIPaddress_mode;
typedef enum HIPfilter_mode { HIP_TR_FILTER_MODE_POINT, HIP_TR_FILTER_MODE_LINEAR } HIPfilter_mode;

#define HIP_TRSA_OVERRIDE_FORMAT 1
#define HIP_TRSF_READ_AS_INTEGER 1
#define HIP_TRSF_NORMALIZED_COORDINATES 2
#define HIP_TRSF_SRGB 0x10

typedef struct HIP_TEXTURE_DESC {
  HIPaddress_mode addressMode[3];
  HIPfilter_mode filterMode;
  unsigned flags, maxAnisotropy;
  HIPfilter_mode mipmapFilterMode;
  float mipmapLevelBias, minMipmapLevelClamp, maxMipmapLevelClamp, borderColor[4];
  int reserved[12];
} HIP_TEXTURE_DESC;

typedef enum HIPresourceViewFormat {
  HIP_RES_VIEW_FORMAT_NONE, HIP_RES_VIEW_FORMAT_UINT_1X8, HIP_RES_VIEW_FORMAT_UINT_2X8, HIP_RES_VIEW_FORMAT_UINT_4X8,
  HIP_RES_VIEW_FORMAT_SINT_1X8, HIP_RES_VIEW_FORMAT_SINT_2X8, HIP_RES_VIEW_FORMAT_SINT_4X8, HIP_RES_VIEW_FORMAT_UINT_1X16,
  HIP_RES_VIEW_FORMAT_UINT_2X16, HIP_RES_VIEW_FORMAT_UINT_4X16, HIP_RES_VIEW_FORMAT_SINT_1X16, HIP_RES_VIEW_FORMAT_SINT_2X16,
  HIP_RES_VIEW_FORMAT_SINT_4X16, HIP_RES_VIEW_FORMAT_UINT_1X32, HIP_RES_VIEW_FORMAT_UINT_2X32, HIP_RES_VIEW_FORMAT_UINT_4X32,
  HIP_RES_VIEW_FORMAT_SINT_1X32, HIP_RES_VIEW_FORMAT_SINT_2X32, HIP_RES_VIEW_FORMAT_SINT_4X32, HIP_RES_VIEW_FORMAT_FLOAT_1X16,
  HIP_RES_VIEW_FORMAT_FLOAT_2X16, HIP_RES_VIEW_FORMAT_FLOAT_4X16, HIP_RES_VIEW_FORMAT_FLOAT_1X32, HIP_RES_VIEW_FORMAT_FLOAT_2X32,
  HIP_RES_VIEW_FORMAT_FLOAT_4X32, HIP_RES_VIEW_FORMAT_UNSIGNED_BC1, HIP_RES_VIEW_FORMAT_UNSIGNED_BC2, HIP_RES_VIEW_FORMAT_UNSIGNED_BC3,
  HIP_RES_VIEW_FORMAT_UNSIGNED_BC4, HIP_RES_VIEW_FORMAT_SIGNED_BC4, HIP_RES_VIEW_FORMAT_UNSIGNED_BC5, HIP_RES_VIEW_FORMAT_SIGNED_BC5,
  HIP_RES_VIEW_FORMAT_UNSIGNED_BC6H, HIP_RES_VIEW_FORMAT_SIGNED_BC6H, HIP_RES_VIEW_FORMAT_UNSIGNED_BC7,
} HIPresourceViewFormat;

typedef struct HIP_RESOURCE_VIEW_DESC {
  HIPresourceViewFormat format;
  size_t width, height, depth;
  unsigned firstMipmapLevel, lastMipmapLevel, firstLayer, lastLayer, reserved[16];
} HIP_RESOURCE_VIEW_DESC;

HIPLOADER_DRIVER(hipTexObjectCreate,
                 (hipTextureObject_t* object, const HIP_RESOURCE_DESC* resource, const HIP_TEXTURE_DESC* sampling,
                  const HIP_RESOURCE_VIEW_DESC* view),
                 (object, resource, sampling, view))
HIPLOADER_DRIVER(hipTexObjectGetResourceDesc, (HIP_RESOURCE_DESC* resource, hipTextureObject_t object), (resource, object))
HIPLOADER_DRIVER(hipTexObjectGetTextureDesc, (HIP_TEXTURE_DESC* sampling, hipTextureObject_t object), (sampling, object))
HIPLOADER_DRIVER(hipTexObjectGetResourceViewDesc, (HIP_RESOURCE_VIEW_DESC* view, hipTextureObject_t object), (view, object))
HIPLOADER_DRIVER(hipTexObjectDestroy, (hipTextureObject_t object), (object))
