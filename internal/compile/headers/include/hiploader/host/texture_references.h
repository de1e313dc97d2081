// Texture references, which CUDA has removed and the CPU device never had.
#pragma once

typedef struct textureReference {
  int normalized;
  hipTextureReadMode readMode;
  hipTextureFilterMode filterMode;
  hipTextureAddressMode addressMode[3];
  hipChannelFormatDesc channelDesc;
  int sRGB;
  unsigned maxAnisotropy;
  hipTextureFilterMode mipmapFilterMode;
  float mipmapLevelBias, minMipmapLevelClamp, maxMipmapLevelClamp;
  hipTextureObject_t textureObject;
  int numChannels;
  hipArray_Format format;
} textureReference, *hipTexRef;

HIPLOADER_UNSUPPORTED(hipBindTexture,
                      (size_t*, const textureReference*, const void*, const hipChannelFormatDesc*, size_t HIPLOADER_DEFAULT(0xffffffffu)))
HIPLOADER_UNSUPPORTED(hipBindTexture2D,
                      (size_t*, const textureReference*, const void*, const hipChannelFormatDesc*, size_t, size_t, size_t))
HIPLOADER_UNSUPPORTED(hipBindTextureToArray, (const textureReference*, hipArray_const_t, const hipChannelFormatDesc*))
HIPLOADER_UNSUPPORTED(hipBindTextureToMipmappedArray, (const textureReference*, hipMipmappedArray_const_t, const hipChannelFormatDesc*))
HIPLOADER_UNSUPPORTED(hipGetTextureAlignmentOffset, (size_t*, const textureReference*))
HIPLOADER_UNSUPPORTED(hipGetTextureReference, (const textureReference**, const void*))
HIPLOADER_UNSUPPORTED(hipModuleGetTexRef, (textureReference**, hipModule_t, const char*))
HIPLOADER_UNSUPPORTED(hipUnbindTexture, (const textureReference*))
HIPLOADER_UNSUPPORTED(hipTexRefGetAddress, (hipDeviceptr_t*, const textureReference*))
HIPLOADER_UNSUPPORTED(hipTexRefGetAddressMode, (hipTextureAddressMode*, const textureReference*, int))
HIPLOADER_UNSUPPORTED(hipTexRefGetArray, (hipArray_t*, const textureReference*))
HIPLOADER_UNSUPPORTED(hipTexRefGetBorderColor, (float*, const textureReference*))
HIPLOADER_UNSUPPORTED(hipTexRefGetFilterMode, (hipTextureFilterMode*, const textureReference*))
HIPLOADER_UNSUPPORTED(hipTexRefGetFlags, (unsigned*, const textureReference*))
HIPLOADER_UNSUPPORTED(hipTexRefGetFormat, (hipArray_Format*, int*, const textureReference*))
HIPLOADER_UNSUPPORTED(hipTexRefGetMaxAnisotropy, (int*, const textureReference*))
HIPLOADER_UNSUPPORTED(hipTexRefGetMipMappedArray, (hipMipmappedArray_t*, const textureReference*))
HIPLOADER_UNSUPPORTED(hipTexRefGetMipmapFilterMode, (hipTextureFilterMode*, const textureReference*))
HIPLOADER_UNSUPPORTED(hipTexRefGetMipmapLevelBias, (float*, const textureReference*))
HIPLOADER_UNSUPPORTED(hipTexRefGetMipmapLevelClamp, (float*, float*, const textureReference*))
HIPLOADER_UNSUPPORTED(hipTexRefSetAddress, (size_t*, textureReference*, hipDeviceptr_t, size_t))
HIPLOADER_UNSUPPORTED(hipTexRefSetAddress2D, (textureReference*, const HIP_ARRAY_DESCRIPTOR*, hipDeviceptr_t, size_t))
HIPLOADER_UNSUPPORTED(hipTexRefSetAddressMode, (textureReference*, int, hipTextureAddressMode))
HIPLOADER_UNSUPPORTED(hipTexRefSetArray, (textureReference*, hipArray_const_t, unsigned))
HIPLOADER_UNSUPPORTED(hipTexRefSetBorderColor, (textureReference*, float*))
HIPLOADER_UNSUPPORTED(hipTexRefSetFilterMode, (textureReference*, hipTextureFilterMode))
HIPLOADER_UNSUPPORTED(hipTexRefSetFlags, (textureReference*, unsigned))
HIPLOADER_UNSUPPORTED(hipTexRefSetFormat, (textureReference*, hipArray_Format, int))
HIPLOADER_UNSUPPORTED(hipTexRefSetMaxAnisotropy, (textureReference*, unsigned))
HIPLOADER_UNSUPPORTED(hipTexRefSetMipmapFilterMode, (textureReference*, hipTextureFilterMode))
HIPLOADER_UNSUPPORTED(hipTexRefSetMipmapLevelBias, (textureReference*, float))
HIPLOADER_UNSUPPORTED(hipTexRefSetMipmapLevelClamp, (textureReference*, float, float))
HIPLOADER_UNSUPPORTED(hipTexRefSetMipmappedArray, (textureReference*, hipMipmappedArray*, unsigned))

// A CUDA program may have the name for something else.
#if defined(__cplusplus) && !defined(__CUDA_RUNTIME_H__)
template <class _Texel, int = hipTextureType1D, hipTextureReadMode = hipReadModeElementType> struct texture : textureReference {};

template <class... _Rest> hipError_t hipBindTexture(size_t*, const textureReference&, _Rest...) { return hiploaderUnsupported("hipBindTexture"); }
template <class... _Rest> hipError_t hipBindTexture2D(size_t*, const textureReference&, _Rest...) { return hiploaderUnsupported("hipBindTexture2D"); }
template <class... _Rest> hipError_t hipBindTextureToArray(const textureReference&, _Rest...) { return hiploaderUnsupported("hipBindTextureToArray"); }
template <class... _Rest> hipError_t hipBindTextureToMipmappedArray(const textureReference&, _Rest...) {
  return hiploaderUnsupported("hipBindTextureToMipmappedArray");
}
static inline hipError_t hipUnbindTexture(const textureReference& reference) { return hipUnbindTexture(&reference); }
#endif
