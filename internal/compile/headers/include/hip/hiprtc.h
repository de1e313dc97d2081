// Run-time compilation, on the CPU device and on NVIDIA.
#pragma once

#include <hiploader/host/shim.h>

#define HIPLOADER_RTC_RESULTS(X)                                     \
  X(HIPRTC_SUCCESS, 0, )                                             \
  X(HIPRTC_ERROR_OUT_OF_MEMORY, 1, )                                 \
  X(HIPRTC_ERROR_PROGRAM_CREATION_FAILURE, 2, )                      \
  X(HIPRTC_ERROR_INVALID_INPUT, 3, )                                 \
  X(HIPRTC_ERROR_INVALID_PROGRAM, 4, )                               \
  X(HIPRTC_ERROR_INVALID_OPTION, 5, )                                \
  X(HIPRTC_ERROR_COMPILATION, 6, )                                   \
  X(HIPRTC_ERROR_BUILTIN_OPERATION_FAILURE, 7, )                     \
  X(HIPRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION, 8, )         \
  X(HIPRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION, 9, )           \
  X(HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID, 10, )                    \
  X(HIPRTC_ERROR_INTERNAL_ERROR, 11, )                               \
  X(HIPRTC_ERROR_LINKING, 100, )

typedef enum hiprtcResult { HIPLOADER_RTC_RESULTS(HIPLOADER_ENUMERATOR) } hiprtcResult;

static inline const char* hiprtcGetErrorString(hiprtcResult result) {
  switch (result) { HIPLOADER_RTC_RESULTS(HIPLOADER_NAME_CASE) }
  return "Invalid HIPRTC error code";
}

typedef struct _hiprtcProgram* hiprtcProgram;

#define HIPLOADER_FORWARD_RTC(name, params, args) HIPLOADER_FORWARD_AS(hiprtcResult, name, params, args)

HIPLOADER_FORWARD_RTC(hiprtcVersion, (int* major, int* minor), (major, minor))
HIPLOADER_FORWARD_RTC(hiprtcCreateProgram,
                      (hiprtcProgram* program, const char* source, const char* name, int count, const char* const* headers,
                       const char* const* includeNames),
                      (program, source, name, count, headers, includeNames))
HIPLOADER_FORWARD_RTC(hiprtcDestroyProgram, (hiprtcProgram* program), (program))
HIPLOADER_FORWARD_RTC(hiprtcAddNameExpression, (hiprtcProgram program, const char* expression), (program, expression))
HIPLOADER_FORWARD_RTC(hiprtcCompileProgram, (hiprtcProgram program, int count, const char* const* options), (program, count, options))
HIPLOADER_FORWARD_RTC(hiprtcGetLoweredName, (hiprtcProgram program, const char* expression, const char** lowered),
                      (program, expression, lowered))
HIPLOADER_FORWARD_RTC(hiprtcGetProgramLogSize, (hiprtcProgram program, size_t* bytes), (program, bytes))
HIPLOADER_FORWARD_RTC(hiprtcGetProgramLog, (hiprtcProgram program, char* log), (program, log))
HIPLOADER_FORWARD_RTC(hiprtcGetCodeSize, (hiprtcProgram program, size_t* bytes), (program, bytes))
HIPLOADER_FORWARD_RTC(hiprtcGetCode, (hiprtcProgram program, char* code), (program, code))

// With -fgpu-rdc. What stands for bitcode here is source, which linking compiles as one program.
HIPLOADER_FORWARD_RTC(hiprtcGetBitcodeSize, (hiprtcProgram program, size_t* bytes), (program, bytes))
HIPLOADER_FORWARD_RTC(hiprtcGetBitcode, (hiprtcProgram program, char* bitcode), (program, bitcode))

typedef struct ihiprtcLinkState* hiprtcLinkState;

// A link takes no options.
typedef enum hiprtcJIT_option { HIPRTC_JIT_NUM_OPTIONS } hiprtcJIT_option;
typedef enum hiprtcJITInputType { HIPRTC_JIT_INPUT_LLVM_BITCODE = 100 } hiprtcJITInputType;

HIPLOADER_FORWARD_RTC(hiprtcLinkCreate, (unsigned count, hiprtcJIT_option* options, void** values, hiprtcLinkState* link),
                      (count, options, values, link))
HIPLOADER_FORWARD_RTC(hiprtcLinkAddData,
                      (hiprtcLinkState link, hiprtcJITInputType type, void* image, size_t bytes, const char* name, unsigned count,
                       hiprtcJIT_option* options, void** values),
                      (link, type, image, bytes, name, count, options, values))
HIPLOADER_FORWARD_RTC(hiprtcLinkAddFile,
                      (hiprtcLinkState link, hiprtcJITInputType type, const char* path, unsigned count, hiprtcJIT_option* options,
                       void** values),
                      (link, type, path, count, options, values))
HIPLOADER_FORWARD_RTC(hiprtcLinkComplete, (hiprtcLinkState link, void** image, size_t* bytes), (link, image, bytes))
HIPLOADER_FORWARD_RTC(hiprtcLinkDestroy, (hiprtcLinkState link), (link))
