package crash

import (
	"strconv"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// ROCm answers a fault on the GPU by printing one of these and aborting the process.
var (
	rocmPageFault  = lazy.Regexp(`Memory access fault by GPU node-\d+ \(Agent handle: \S+\) on address (?:0x([0-9a-f]+)|\(nil\))(\(may not be exact address\))?\. Reason: (.*)\.`)
	rocmQueueError = lazy.Regexp(`Queue \S+ [Aa]borting with error : (HSA_STATUS_ERROR\w*)(?:: (.*?)\.?)? [Cc]ode: 0x`)
	rocmException  = lazy.Regexp(`HW Exception by GPU node-\d+ \(Agent handle: \S+\) reason :(.*)`)
	rocmAssertion  = lazy.Regexp("Device-side assertion `(.*)' failed")
)

// explainROCmAbort fills in the fault of a process that aborted, and reports whether ROCm was the cause.
func explainROCmAbort(fault *driver.Fault, output string) bool {
	page, queue := rocmPageFault().FindStringSubmatch(output), rocmQueueError().FindStringSubmatch(output)
	assertion, exception := rocmAssertion().FindStringSubmatch(output), rocmException().FindStringSubmatch(output)
	switch {
	case exception != nil:
		fault.Kind, fault.Message = driver.DeviceError, "the GPU failed: "+exception[1]
	case page != nil && (strings.Contains(page[3], "ECC") || strings.Contains(page[3], "hang")):
		fault.Kind, fault.Message = driver.DeviceError, "the GPU failed: "+page[3]
	case page != nil:
		address, _ := strconv.ParseUint(page[1], 16, 64) // 0 for "(nil)"
		fault.Kind, fault.Message = driver.OutOfBounds, "invalid access in the page at 0x"+strconv.FormatUint(address, 16)+" ("+page[3]+")"
		if page[2] == "" {
			fault.Address = &address
		}
	case queue == nil:
		return false
	case assertion != nil:
		fault.Kind, fault.Message = driver.DeviceAssert, "failed assertion `"+assertion[1]+"`"
	case strings.HasPrefix(queue[1], "HSA_STATUS_ERROR_MEMORY_"): // a fault or an aperture violation
		fault.Kind, fault.Message = driver.OutOfBounds, strings.TrimSpace(queue[2]+" ("+queue[1]+")")
	default:
		fault.Kind, fault.Message = driver.DeviceError, strings.TrimSpace(queue[2]+" ("+queue[1]+")")
	}
	fault.Message = oneLine(fault.Message)
	return true
}
