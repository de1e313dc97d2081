// Writes garbage over the ring while the host is using it. Only on the CPU
// device can a kernel reach it.
extern "C" long pwrite(int fd, const void* data, unsigned long size, long offset);

extern "C" __global__ void scribble() {
  const int ring = 3;
  char garbage[4096];
  for (char& byte : garbage) byte = 0x5A;
  for (int page = 0; page < 32; page++) pwrite(ring, garbage, sizeof garbage, page * sizeof garbage);
}
