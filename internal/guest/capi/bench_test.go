package capi_test

import (
	"strconv"
	"testing"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
)

// BenchmarkCalls times a statement in native code, in checked mode and out of it.
func BenchmarkCalls(b *testing.B) {
	for name, statement := range map[string]string{
		"last error":        "hipGetLastError()",
		"launch":            "(empty<<<1, 1>>>(), hipSuccess)",
		"launch and wait":   "(empty<<<1, 1>>>(), hipDeviceSynchronize())",
		"copy 4 bytes":      "hipMemcpy(&host, device, 4, hipMemcpyDeviceToHost)",
		"allocate and free": "hipMalloc(&device, 1 << 20) || hipFree(device)",
	} {
		library := buildFor(b, target(b), driver.SourceFile{Path: "calls.hip", Text: `
__global__ void empty() {}
int main(int, char** argv) {
  int host, *device;
  if (hipMalloc(&device, 4)) return 1;
  for (long rounds = atol(argv[1]); rounds > 0; rounds--) if (` + statement + `) return 2;
  return 0;
}`})
		for mode, config := range map[string]host.Config{"checked": checked, "fast": {}} {
			b.Run(name+"/"+mode, func(b *testing.B) {
				call := host.Call{Path: library, Symbol: "main", Args: []string{strconv.Itoa(b.N)}}
				requireStatus(b, report.Pass, host.RunCall(b.Context(), config, call))
			})
		}
	}
}
