// Writes through an address that no buffer has: 0 is null, and others are wild.
extern "C" __global__ void poke(unsigned long long address) {
  *reinterpret_cast<volatile int*>(address) = 1;
}
