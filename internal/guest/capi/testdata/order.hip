// Each function returns 0 if its work happened in the order that it was queued. Only its twin NAMEInOrder must.
#include <hip/hip_runtime.h>
#include <sched.h>

#define ORDER(call) (void)(ordered && call)
#define TWINS(name) static int name##As(bool); \
  extern "C" int name() { return name##As(false); } \
  extern "C" int name##InOrder() { return name##As(true); } \
  static int name##As(bool ordered)

__global__ void set(int* out, int value) { *out = value; }
__global__ void copy(int* out, const int* in) { *out = *in; }

struct Streams {
  hipStream_t first, second;
  hipEvent_t event;
  int *device, *pinned, *managed;

  explicit Streams(unsigned flags) {
    (void)hipStreamCreateWithFlags(&first, flags), (void)hipStreamCreateWithFlags(&second, flags), (void)hipEventCreate(&event);
    (void)hipMalloc(&device, 4), (void)hipHostMalloc(&pinned, 4), (void)hipMallocManaged(&managed, 4);
  }
  hipError_t join() { return hipEventRecord(event, first) ?: hipStreamWaitEvent(second, event, 0); }
};

TWINS(copyBeforeItsKernel) {
  Streams s(hipStreamNonBlocking);
  int got = 0;
  set<<<1, 1, 0, s.first>>>(s.device, 7);
  ORDER(hipStreamSynchronize(s.first));
  return hipMemcpy(&got, s.device, 4, hipMemcpyDeviceToHost) || got != 7;
}

TWINS(kernelsOfTwoStreams) {
  Streams s(hipStreamDefault);
  set<<<1, 1, 0, s.first>>>(s.device, 7);
  ORDER(s.join());
  copy<<<1, 1, 0, s.second>>>(s.managed, s.device);
  return hipDeviceSynchronize() || *s.managed != 7;
}

TWINS(kernelBeforeItsUpload) {
  Streams s(hipStreamDefault);
  int got = 0;
  *s.pinned = 7;
  (void)hipMemcpyAsync(s.device, s.pinned, 4, hipMemcpyHostToDevice, s.first);
  ORDER(s.join());
  copy<<<1, 1, 0, s.second>>>(s.managed, s.device);
  return hipMemcpy(&got, s.managed, 4, hipMemcpyDeviceToHost) || got != 7;
}

TWINS(hostReadsEarly) {
  Streams s(hipStreamDefault);
  set<<<1, 1>>>(s.device, 7);
  (void)hipMemcpyAsync(s.pinned, s.device, 4, hipMemcpyDeviceToHost);
  ORDER(hipStreamSynchronize(0));
  return *s.pinned != 7;
}

TWINS(waitsForTheProducerFirst) {
  Streams s(hipStreamDefault);
  set<<<1, 1, 0, s.first>>>(s.device, 7);
  ORDER(s.join());
  (void)hipMemcpyAsync(s.pinned, s.device, 4, hipMemcpyDeviceToHost, s.second);
  return hipStreamSynchronize(s.first) || hipStreamSynchronize(s.second) || *s.pinned != 7;
}

TWINS(waitsForTheProducerOnly) {
  Streams s(hipStreamDefault);
  set<<<1, 1, 0, s.first>>>(s.device, 7);
  (void)s.join();
  (void)hipMemcpyAsync(s.pinned, s.device, 4, hipMemcpyDeviceToHost, s.second);
  return hipStreamSynchronize(ordered ? s.second : s.first) || *s.pinned != 7;
}

TWINS(freeBeforeItsUse) {
  Streams s(hipStreamDefault);
  set<<<1, 1, 0, s.first>>>(s.device, 7);
  ORDER(s.join());
  return hipFreeAsync(s.device, s.second) || hipDeviceSynchronize();
}

TWINS(useAfterFree) {
  Streams s(hipStreamNonBlocking);
  set<<<1, 1, 0, s.first>>>(s.device, 7);
  if (!ordered) (void)hipFreeAsync(s.device, s.first);
  set<<<1, 1, 0, s.first>>>(s.device, 8);
  return hipDeviceSynchronize();
}

__global__ void await(volatile int* flag, const int*) { while (*flag != 7) {} }

// The later kernel shares a buffer with the earlier, and cannot end until the host has waited for that.
extern "C" int waitsForTheHost() {
  Streams s(hipStreamDefault);
  *s.pinned = 0;
  set<<<1, 1, 0, s.first>>>(s.device, 7);
  await<<<1, 1, 0, s.second>>>(s.pinned, s.device);
  if (hipStreamSynchronize(s.first)) return 1;
  *(volatile int*)s.pinned = 7;
  return hipDeviceSynchronize();
}

// The host waits by polling, which the runtime cannot see.
extern "C" int polls() {
  Streams s(hipStreamDefault);
  for (int i = 1; i <= 100; i++) {
    set<<<1, 1>>>(s.pinned, i);
    while (*(volatile int*)s.pinned != i) sched_yield();
  }
  return 0;
}
