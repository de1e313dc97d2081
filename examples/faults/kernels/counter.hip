// Many threads add to one counter without an atomic, so most updates are lost.
extern "C" __global__ void count(int* total) { *total += 1; }
