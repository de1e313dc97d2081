#include <hip/hip_runtime.h>
#include <hip/hiprtc.h>

#include <string>

#include "check.h"

static const char source[] = R"(
#include "step.h"
namespace ns { __device__ int base = 100; }
template <class T> __global__ void store(T* out, char term) { *out = ns::base + term + STEP; }
extern "C" __global__ void nothing() {}
)";

struct Compiled {
  std::string code, store, base;
};

static Compiled compile() {
  hiprtcProgram program;
  const char *header = "#define STEP (2 * HALF)", *name = "step.h", *option = "-DHALF=500", *store = "", *base = "";
  OK(hiprtcCreateProgram(&program, source, "store.hip", 1, &header, &name));
  OK(hiprtcAddNameExpression(program, "store<int>"));
  OK(hiprtcAddNameExpression(program, "&ns::base"));
  OK(hiprtcCompileProgram(program, 1, &option));
  size_t bytes = 0;
  OK(hiprtcGetCodeSize(program, &bytes));
  std::string code(bytes, 0);
  OK(hiprtcGetCode(program, code.data()));
  OK(hiprtcGetLoweredName(program, "store<int>", &store));
  OK(hiprtcGetLoweredName(program, "&ns::base", &base));
  Compiled compiled{code, store, base};
  GIVES(HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID, hiprtcGetLoweredName(program, "store<char>", &store));
  OK(hiprtcDestroyProgram(&program));
  return compiled;
}

struct Result {
  int* address;
  Result() {
    OK(hipMalloc(&address, sizeof(int)));
    assert(address);  // in a file with no device code
  }
  int read() {
    int got = 0;
    OK(hipMemcpy(&got, address, sizeof got, hipMemcpyDeviceToHost));
    return got;
  }
};

CHECK(module) {
  Compiled compiled = compile();
  hipModule_t module;
  hipFunction_t store;
  OK(hipModuleLoadData(&module, compiled.code.data()));
  compiled.code.assign(compiled.code.size(), 0);
  OK(hipModuleGetFunction(&store, module, compiled.store.c_str()));
  hipStream_t stream;
  OK(hipStreamCreate(&stream));
  Result result;
  char term = 1;
  void* args[] = {&result.address, &term};
  OK(hipModuleLaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, stream, args, nullptr));
  GIVES(1101, result.read());

  hipDeviceptr_t base;
  size_t bytes;
  int value = 200;
  OK(hipModuleGetGlobal(&base, &bytes, module, compiled.base.c_str()));
  OK(hipMemcpyHtoD(base, &value, bytes));
  struct {
    int* out;
    char term;
  } packed = {result.address, 2};
  void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &packed, HIP_LAUNCH_PARAM_BUFFER_SIZE, &bytes, HIP_LAUNCH_PARAM_END};
  for (size_t size : {sizeof packed, size_t(9)}) {
    bytes = size, packed.term++;
    OK(hipModuleLaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
    GIVES(1200 + packed.term, result.read());
  }
  OK(hipModuleLaunchCooperativeKernel(store, 1, 1, 1, 1, 1, 1, 0, stream, args));
  GIVES(1201, result.read());

  GIVES(hipErrorInvalidHandle, hipModuleLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr, args, nullptr));
  GIVES(hipErrorInvalidValue, hipModuleLaunchKernel(store, 1, 1, 0, 1, 1, 1, 0, nullptr, args, nullptr));
  GIVES(hipErrorInvalidValue, hipModuleLaunchKernel(store, 1, 1, 1, 2048, 1, 1, 0, nullptr, args, nullptr));
  GIVES(hipErrorInvalidValue, hipModuleLaunchKernel(store, 1, 1, 1, 1, 1, 1, 1 << 30, nullptr, args, nullptr));
  GIVES(hipErrorInvalidValue, hipModuleLaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, nullptr, args, extra));
  GIVES(hipErrorInvalidValue, hipModuleLaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  bytes = 8;
  GIVES(hipErrorInvalidValue, hipModuleLaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
  GIVES(hipErrorInvalidConfiguration, hipModuleLaunchCooperativeKernel(store, 1, 1, 1, 2048, 1, 1, 0, nullptr, args));
  GIVES(hipErrorCooperativeLaunchTooLarge, hipModuleLaunchCooperativeKernel(store, 1 << 20, 1, 1, 1, 1, 1, 0, nullptr, args));

  hipFunction_t other;
  GIVES(hipErrorInvalidValue, hipModuleGetFunction(&other, module, ""));
  GIVES(hipErrorInvalidHandle, hipModuleGetFunction(&other, nullptr, "nothing"));
  GIVES(hipErrorInvalidValue, hipModuleGetGlobal(nullptr, nullptr, module, compiled.base.c_str()));
  GIVES(hipErrorNotFound, hipModuleGetGlobal(&base, nullptr, module, "absent"));
  GIVES(hipErrorNotFound, hipModuleGetFunction(&other, module, "absent"));
  GIVES(hipErrorNotFound, hipGetLastError());
  OK(hipModuleUnload(module));
  GIVES(hipErrorNotFound, hipModuleUnload(module));
  GIVES(hipErrorInvalidHandle, hipModuleUnload(nullptr));
  GIVES(hipErrorInvalidHandle, hipModuleLaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, nullptr, args, nullptr));
}

CHECK(badImages) {
  hipModule_t module;
  GIVES(hipErrorInvalidValue, hipModuleLoad(&module, ""));
  GIVES(hipErrorInvalidValue, hipModuleLoad(nullptr, "x"));
  GIVES(hipErrorFileNotFound, hipModuleLoad(&module, "absent.co"));
  GIVES(hipErrorInvalidImage, hipModuleLoad(&module, "/dev/null"));
  GIVES(hipErrorInvalidValue, hipModuleLoadData(&module, nullptr));
  GIVES(hipErrorInvalidImage, hipModuleLoadData(&module, ""));
  hipLibrary_t library;
  hipKernel_t kernel;
  GIVES(hipErrorInvalidValue, hipLibraryLoadFromFile(&library, "absent.co", nullptr, nullptr, 0, nullptr, nullptr, 0));
  OK(hipLibraryLoadData(&library, "junk", nullptr, nullptr, 0, nullptr, nullptr, 0));
  GIVES(hipErrorInvalidImage, hipLibraryGetKernel(&kernel, library, "k"));
  OK(hipLibraryUnload(library));
  GIVES(hipErrorInvalidHandle, hipLibraryUnload(nullptr));
  GIVES(hipErrorInvalidValue, hipLibraryGetKernel(&kernel, nullptr, "k"));
}

CHECK(library) {
  Compiled compiled = compile();
  hipLibrary_t library;
  hipKernel_t store, all[2];
  unsigned count = 0;
  OK(hipLibraryLoadData(&library, compiled.code.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  OK(hipLibraryGetKernelCount(&count, library));
  GIVES(2, count);
  OK(hipLibraryGetKernel(&store, library, compiled.store.c_str()));
  OK(hipLibraryEnumerateKernels(all, 2, library));
  EXPECT((all[0] == store) != (all[1] == store));
  const char* name = "";
  OK(hipKernelGetName(&name, store));
  EXPECT(name == compiled.store);
  Result result;
  char term = 7;
  void* args[] = {&result.address, &term};
  OK(hipLaunchKernel(store, 1, 1, args, 0, nullptr));
  OK(hipLibraryUnload(library));
  GIVES(1107, result.read());
}

CHECK(compileErrors) {
  hiprtcProgram program;
  const char* lowered;
  GIVES(HIPRTC_ERROR_INVALID_INPUT, hiprtcCreateProgram(&program, nullptr, "x", 0, nullptr, nullptr));
  GIVES(HIPRTC_ERROR_INVALID_PROGRAM, hiprtcCompileProgram(nullptr, 0, nullptr));
  OK(hiprtcCreateProgram(&program, "\n__global__ void k() { absent(); }", "mine.hip", 0, nullptr, nullptr));
  GIVES(HIPRTC_ERROR_INVALID_INPUT, hiprtcAddNameExpression(program, ""));
  GIVES(HIPRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION, hiprtcGetLoweredName(program, "k", &lowered));
  GIVES(HIPRTC_ERROR_COMPILATION, hiprtcCompileProgram(program, 0, nullptr));
  size_t bytes = 0;
  OK(hiprtcGetProgramLogSize(program, &bytes));
  std::string log(bytes, 0);
  OK(hiprtcGetProgramLog(program, log.data()));
  EXPECT(log.find("mine.hip") != log.npos && log.find("absent") != log.npos);
  OK(hipGetLastError());
  EXPECT(!strcmp(hiprtcGetErrorString(HIPRTC_ERROR_COMPILATION), "HIPRTC_ERROR_COMPILATION"));
}

CHECK(linking) {
  hiprtcLinkState link;
  OK(hiprtcLinkCreate(0, nullptr, nullptr, &link));
  void* image;
  size_t bytes;
  auto add = [&](const char* text) {
    hiprtcProgram program;
    const char* option = "-fgpu-rdc";
    OK(hiprtcCreateProgram(&program, text, "part.hip", 0, nullptr, nullptr));
    OK(hiprtcCompileProgram(program, 1, &option));
    OK(hiprtcGetBitcodeSize(program, &bytes));
    std::string bitcode(bytes, 0);
    OK(hiprtcGetBitcode(program, bitcode.data()));
    OK(hiprtcLinkAddData(link, HIPRTC_JIT_INPUT_LLVM_BITCODE, bitcode.data(), bytes, "part", 0, nullptr, nullptr));
  };
  add("extern __device__ int value(); extern \"C\" __global__ void k(int* out) { *out = value(); }");
  GIVES(HIPRTC_ERROR_LINKING, hiprtcLinkComplete(link, &image, &bytes));
  add("__device__ int value() { return 77; }");
  OK(hiprtcLinkComplete(link, &image, &bytes));
  if (failures) return;
  hipModule_t module;
  hipFunction_t k;
  Result result;
  void* args[] = {&result.address};
  OK(hipModuleLoadData(&module, image));
  OK(hiprtcLinkDestroy(link));
  OK(hipModuleGetFunction(&k, module, "k"));
  OK(hipModuleLaunchKernel(k, 1, 1, 1, 1, 1, 1, 0, nullptr, args, nullptr));
  GIVES(77, result.read());
}

// The loader's lock is held while these run.
#ifdef STATIC_OBJECT
__global__ void increment(int* value) { ++*value; }

static struct Static : Result {
  hipModule_t module;
  Static() {
    Compiled compiled = compile();
    hipFunction_t store;
    char term = 0;
    void* args[] = {&address, &term};
    OK(hipModuleLoadData(&module, compiled.code.data()));
    OK(hipModuleGetFunction(&store, module, compiled.store.c_str()));
    OK(hipModuleLaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, nullptr, args, nullptr));
    printf("%d ", read());
  }
  ~Static() {
    increment<<<1, 1>>>(address);
    printf("%d ", read());
    printf("%d %d", hipModuleUnload(module), hipFree(address));
  }
} object;
#endif
