// Each touches one element, which may lie outside the buffer.
extern "C" __global__ void write_at(int* values, int index) { values[index] = 1; }

extern "C" __global__ void read_at(int* out, const int* values, int index) { *out = values[index]; }
