// What needs a GPU's own hardware is refused, by name, where it is used.
#pragma once

#define __HIPLOADER_PRAGMA(text) _Pragma(#text)
#define __HIPLOADER_REFUSE(message) __HIPLOADER_PRAGMA(GCC error message)
#define __HIPLOADER_NO_TEXTURES __HIPLOADER_REFUSE("textures and surfaces are not supported on the CPU device")

#define tex1D __HIPLOADER_NO_TEXTURES tex1D
#define tex1Dfetch __HIPLOADER_NO_TEXTURES tex1Dfetch
#define tex1DLod __HIPLOADER_NO_TEXTURES tex1DLod
#define tex1DGrad __HIPLOADER_NO_TEXTURES tex1DGrad
#define tex1DLayered __HIPLOADER_NO_TEXTURES tex1DLayered
#define tex2D __HIPLOADER_NO_TEXTURES tex2D
#define tex2DLod __HIPLOADER_NO_TEXTURES tex2DLod
#define tex2DGrad __HIPLOADER_NO_TEXTURES tex2DGrad
#define tex2Dgather __HIPLOADER_NO_TEXTURES tex2Dgather
#define tex2DLayered __HIPLOADER_NO_TEXTURES tex2DLayered
#define tex3D __HIPLOADER_NO_TEXTURES tex3D
#define tex3DLod __HIPLOADER_NO_TEXTURES tex3DLod
#define tex3DGrad __HIPLOADER_NO_TEXTURES tex3DGrad
#define texCubemap __HIPLOADER_NO_TEXTURES texCubemap
#define texCubemapLayered __HIPLOADER_NO_TEXTURES texCubemapLayered
#define surf1Dread __HIPLOADER_NO_TEXTURES surf1Dread
#define surf1Dwrite __HIPLOADER_NO_TEXTURES surf1Dwrite
#define surf2Dread __HIPLOADER_NO_TEXTURES surf2Dread
#define surf2Dwrite __HIPLOADER_NO_TEXTURES surf2Dwrite
#define surf2DLayeredread __HIPLOADER_NO_TEXTURES surf2DLayeredread
#define surf2DLayeredwrite __HIPLOADER_NO_TEXTURES surf2DLayeredwrite
#define surf3Dread __HIPLOADER_NO_TEXTURES surf3Dread
#define surf3Dwrite __HIPLOADER_NO_TEXTURES surf3Dwrite
