// What needs a GPU's own hardware is refused, by name, where it is used.
#pragma once

#include "libc.h"
#include "texture_types.h"

#define __HIPLOADER_PRAGMA(text) _Pragma(#text)
#define __HIPLOADER_REFUSE(message) __HIPLOADER_PRAGMA(GCC error message)

// As on AMD's GPUs that have no textures.
#define __HIP_NO_IMAGE_SUPPORT 1

#ifdef __HIPCC_RTC__
#define __HIPLOADER_TEXTURE __HIPLOADER_REFUSE("textures and surfaces are not supported on the CPU device") texture
#define cudaTextureObject_t __HIPLOADER_TEXTURE
#define cudaSurfaceObject_t __HIPLOADER_TEXTURE
#else
// A program may have such a kernel and not launch it. To launch it, it needs a texture, and the call that makes one is refused.
#define __HIPLOADER_TEXTURE __hiploader_texture
template <class _Texel = int, class... _Rest> _Texel __hiploader_texture(const _Rest&...) { __trap(); }
template <template <class, int, hipTextureReadMode> class _Reference, class _Texel, int _Shape, hipTextureReadMode _Mode, class... _Rest>
_Texel __hiploader_texture(const _Reference<_Texel, _Shape, _Mode>&, const _Rest&...) { __trap(); }
#endif

#define surf1DLayeredread __HIPLOADER_TEXTURE
#define surf1DLayeredwrite __HIPLOADER_TEXTURE
#define surf1Dread __HIPLOADER_TEXTURE
#define surf1Dwrite __HIPLOADER_TEXTURE
#define surf2DLayeredread __HIPLOADER_TEXTURE
#define surf2DLayeredwrite __HIPLOADER_TEXTURE
#define surf2Dread __HIPLOADER_TEXTURE
#define surf2Dwrite __HIPLOADER_TEXTURE
#define surf3Dread __HIPLOADER_TEXTURE
#define surf3Dwrite __HIPLOADER_TEXTURE
#define surfCubemapLayeredread __HIPLOADER_TEXTURE
#define surfCubemapLayeredwrite __HIPLOADER_TEXTURE
#define surfCubemapread __HIPLOADER_TEXTURE
#define surfCubemapwrite __HIPLOADER_TEXTURE
#define tex1D __HIPLOADER_TEXTURE
#define tex1DGrad __HIPLOADER_TEXTURE
#define tex1DLayered __HIPLOADER_TEXTURE
#define tex1DLayeredGrad __HIPLOADER_TEXTURE
#define tex1DLayeredLod __HIPLOADER_TEXTURE
#define tex1DLod __HIPLOADER_TEXTURE
#define tex1Dfetch __HIPLOADER_TEXTURE
#define tex2D __HIPLOADER_TEXTURE
#define tex2DGrad __HIPLOADER_TEXTURE
#define tex2DLayered __HIPLOADER_TEXTURE
#define tex2DLayeredGrad __HIPLOADER_TEXTURE
#define tex2DLayeredLod __HIPLOADER_TEXTURE
#define tex2DLod __HIPLOADER_TEXTURE
#define tex2Dgather __HIPLOADER_TEXTURE
#define tex3D __HIPLOADER_TEXTURE
#define tex3DGrad __HIPLOADER_TEXTURE
#define tex3DLod __HIPLOADER_TEXTURE
#define texCubemap __HIPLOADER_TEXTURE
#define texCubemapGrad __HIPLOADER_TEXTURE
#define texCubemapLayered __HIPLOADER_TEXTURE
#define texCubemapLayeredGrad __HIPLOADER_TEXTURE
#define texCubemapLayeredLod __HIPLOADER_TEXTURE
#define texCubemapLod __HIPLOADER_TEXTURE
