// A host program of the usual kind: it compiles a template with hiprtc, loads the module and launches the kernel.
#include <hip/hip_runtime.h>
#include <hip/hiprtc.h>

#include <cstdio>
#include <string>

#define CHECK(call) \
  if (int code = (call)) return printf("%s: error %d\n", #call, code), code

extern "C" int compileAndLaunch() {
  const char *source = "template <class T> __global__ void size(int* out) { *out = sizeof(T); }", *name = "size<double>";
  const char *options[] = {"--offload-arch=gfx942"}, *lowered;
  hiprtcProgram program;
  size_t bytes;
  CHECK(hiprtcCreateProgram(&program, source, "size.hip", 0, nullptr, nullptr));
  CHECK(hiprtcAddNameExpression(program, name));
  CHECK(hiprtcCompileProgram(program, 1, options));
  CHECK(hiprtcGetLoweredName(program, name, &lowered));
  CHECK(hiprtcGetCodeSize(program, &bytes));
  std::string image(bytes, 0);
  CHECK(hiprtcGetCode(program, image.data()));
  printf("compiled %s\n", lowered);

  hipModule_t module;
  hipFunction_t kernel;
  int *out, got = 0;
  void* arguments[] = {&out};
  CHECK(hipMalloc(&out, sizeof got));
  CHECK(hipModuleLoadData(&module, image.data()));
  CHECK(hipModuleGetFunction(&kernel, module, lowered));
  CHECK(hipModuleLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  CHECK(hipMemcpy(&got, out, sizeof got, hipMemcpyDeviceToHost));
  return got != sizeof(double);
}
