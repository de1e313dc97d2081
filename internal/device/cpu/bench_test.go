package cpu_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
)

// BenchmarkCheckedBlocks gives the processor time of launches that have every block checked.
func BenchmarkCheckedBlocks(b *testing.B) {
	const blocks, threads, count = 512, 256, 1 << 20
	dev, module := loadChecked(b, driver.SanitizeAll, hip.Program{Source: `
		__global__ void increment(int* out, const int*, int) { out[blockIdx.x * blockDim.x + threadIdx.x]++; }
		__global__ void stride(int* out, const int* in, int n) {
			for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) out[i] += in[i];
		}
		__global__ void reduce(int* out, const int* in, int) {
			__shared__ int sums[256];
			sums[threadIdx.x] = in[blockIdx.x * blockDim.x + threadIdx.x];
			for (int apart = 128; apart > 0; apart /= 2) {
				__syncthreads();
				if (threadIdx.x < apart) sums[threadIdx.x] += sums[threadIdx.x + apart];
			}
			if (threadIdx.x == 0) out[blockIdx.x] = sums[0];
		}
		__global__ void window(int* out, const int* in, int) {
			__shared__ int tile[256];
			tile[threadIdx.x] = in[blockIdx.x * blockDim.x + threadIdx.x];
			__syncthreads();
			int sum = 0;
			for (int i = 0; i < 32; i++) sum += tile[(threadIdx.x + i) % 256];
			out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
		}`})
	ones := make([]int32, count)
	for i := range ones {
		ones[i] = 1
	}
	for _, name := range []string{"increment", "stride", "reduce", "window"} {
		b.Run(name, func(b *testing.B) {
			out, in := upload(b, dev, make([]int32, count)), upload(b, dev, ones)
			began := processorTime(b)
			for b.Loop() {
				require.Empty(b, outcome(b, dev, module, name, blocks, threads, out, in, int32(count)))
			}
			b.ReportMetric(float64(processorTime(b)-began)/float64(b.N*blocks*threads), "cpu-ns/thread")
		})
	}
}

func processorTime(b *testing.B) time.Duration {
	var used unix.Timespec
	require.NoError(b, unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &used))
	return time.Duration(used.Nano())
}
