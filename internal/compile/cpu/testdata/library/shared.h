__device__ int rotated_rank();
void launch_the_other(int* out);
extern "C" int plain_c(void);
