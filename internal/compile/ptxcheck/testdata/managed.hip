// Kernels as in right.hip and bugs.hip, with a managed variable.
#define KERNEL(name) extern "C" __global__ void name(int* a, int* b, int n)

__managed__ int visible[2] = {4, 5};
__device__ __noinline__ int get(const int* p) { return *p; }
// 1 1 0 1:
KERNEL(throughPointer) { b[0] = get(visible + n) + get(a); }
// 1 1 0 2: of visible
KERNEL(managedPast) {
  visible[n] = 1; // here
}
