// Run-time compilation, on the CPU device and on NVIDIA.
#pragma once

#include <hiploader/host/jit.h>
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

// A link takes only bitcode.
typedef hipJitOption hiprtcJIT_option;
typedef hipJitInputType hiprtcJITInputType;

#define HIPRTC_JIT_CACHE_MODE hipJitOptionCacheMode
#define HIPRTC_JIT_ERROR_LOG_BUFFER hipJitOptionErrorLogBuffer
#define HIPRTC_JIT_ERROR_LOG_BUFFER_SIZE_BYTES hipJitOptionErrorLogBufferSizeBytes
#define HIPRTC_JIT_FALLBACK_STRATEGY hipJitOptionFallbackStrategy
#define HIPRTC_JIT_FAST_COMPILE hipJitOptionFastCompile
#define HIPRTC_JIT_FMA hipJitOptionFma
#define HIPRTC_JIT_FTZ hipJitOptionFtz
#define HIPRTC_JIT_GENERATE_DEBUG_INFO hipJitOptionGenerateDebugInfo
#define HIPRTC_JIT_GENERATE_LINE_INFO hipJitOptionGenerateLineInfo
#define HIPRTC_JIT_GLOBAL_SYMBOL_ADDRESS hipJitOptionGlobalSymbolAddresses
#define HIPRTC_JIT_GLOBAL_SYMBOL_COUNT hipJitOptionGlobalSymbolCount
#define HIPRTC_JIT_GLOBAL_SYMBOL_NAMES hipJitOptionGlobalSymbolNames
#define HIPRTC_JIT_INFO_LOG_BUFFER hipJitOptionInfoLogBuffer
#define HIPRTC_JIT_INFO_LOG_BUFFER_SIZE_BYTES hipJitOptionInfoLogBufferSizeBytes
#define HIPRTC_JIT_INPUT_CUBIN hipJitInputCubin
#define HIPRTC_JIT_INPUT_FATBINARY hipJitInputFatBinary
#define HIPRTC_JIT_INPUT_LIBRARY hipJitInputLibrary
#define HIPRTC_JIT_INPUT_LLVM_ARCHIVES_OF_BUNDLED_BITCODE hipJitInputLLVMArchivesOfBundledBitcode
#define HIPRTC_JIT_INPUT_LLVM_BITCODE hipJitInputLLVMBitcode
#define HIPRTC_JIT_INPUT_LLVM_BUNDLED_BITCODE hipJitInputLLVMBundledBitcode
#define HIPRTC_JIT_INPUT_NVVM hipJitInputNvvm
#define HIPRTC_JIT_INPUT_OBJECT hipJitInputObject
#define HIPRTC_JIT_INPUT_PTX hipJitInputPtx
#define HIPRTC_JIT_INPUT_SPIRV hipJitInputSpirv
#define HIPRTC_JIT_IR_TO_ISA_OPT_COUNT_EXT hipJitOptionIRtoISAOptCountExt
#define HIPRTC_JIT_IR_TO_ISA_OPT_EXT hipJitOptionIRtoISAOptExt
#define HIPRTC_JIT_LOG_VERBOSE hipJitOptionLogVerbose
#define HIPRTC_JIT_LTO hipJitOptionLto
#define HIPRTC_JIT_MAX_REGISTERS hipJitOptionMaxRegisters
#define HIPRTC_JIT_MAX_THREADS_PER_BLOCK hipJitOptionMaxThreadsPerBlock
#define HIPRTC_JIT_MIN_CTA_PER_SM hipJitOptionMinCTAPerSM
#define HIPRTC_JIT_NEW_SM3X_OPT hipJitOptionSm3xOpt
#define HIPRTC_JIT_NUM_INPUT_TYPES hipJitNumInputTypes
#define HIPRTC_JIT_NUM_LEGACY_INPUT_TYPES hipJitNumLegacyInputTypes
#define HIPRTC_JIT_NUM_OPTIONS hipJitOptionNumOptions
#define HIPRTC_JIT_OPTIMIZATION_LEVEL hipJitOptionOptimizationLevel
#define HIPRTC_JIT_OVERRIDE_DIRECT_VALUES hipJitOptionOverrideDirectiveValues
#define HIPRTC_JIT_POSITION_INDEPENDENT_CODE hipJitOptionPositionIndependentCode
#define HIPRTC_JIT_PREC_DIV hipJitOptionPrecDiv
#define HIPRTC_JIT_PREC_SQRT hipJitOptionPrecSqrt
#define HIPRTC_JIT_TARGET hipJitOptionTarget
#define HIPRTC_JIT_TARGET_FROM_HIPCONTEXT hipJitOptionTargetFromContext
#define HIPRTC_JIT_THREADS_PER_BLOCK hipJitOptionThreadsPerBlock
#define HIPRTC_JIT_WALL_TIME hipJitOptionWallTime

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
