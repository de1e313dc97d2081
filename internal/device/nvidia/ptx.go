package nvidia

import (
	"fmt"
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/dl"
	"github.com/hiploader/hiploader/internal/text/excerpt"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// The numbers of CUresult and CUjit_option.
const (
	invalidPTX            = 218
	unsupportedPTXVersion = 222

	jitErrorLog      = 5
	jitErrorLogBytes = 6
)

var (
	versionOfCode   = lazy.Regexp(`(?m)^\s*\.version\s+(\d+\.\d+)`)
	versionOfDriver = lazy.Regexp(`Unsupported \.version .*current version is '(\d+\.\d+)'`)
)

// ExplainLoad loads PTX a second time, to get the log of the driver's compiler.
func (v *vendor) ExplainLoad(image []byte, code driver.Code) string {
	if code != invalidPTX && code != unsupportedPTXVersion {
		return ""
	}
	log := make([]byte, 4096)
	var pinner runtime.Pinner // which also keeps log off the stack
	pinner.Pin(&log[0])
	defer pinner.Unpin()
	options, values := [...]int32{jitErrorLog, jitErrorLogBytes}, [...]uintptr{dl.Address(log), uintptr(len(log) - 1)}
	var module uintptr
	if v.LoadWithOptions.Do(uintptr(unsafe.Pointer(&module)), uintptr(unsafe.Pointer(&image[0])),
		uintptr(len(options)), uintptr(unsafe.Pointer(&options)), uintptr(unsafe.Pointer(&values))) == 0 {
		_ = v.Unload.Do(module)
	}
	var cuda int32
	_ = v.DriverVersion.Do(uintptr(unsafe.Pointer(&cuda))) // fails only for a null pointer
	return explainPTX(image, code, unix.ByteSliceToString(log), int(cuda))
}

// explainPTX takes the CUDA version as the driver gives it: 12040 for 12.4.
func explainPTX(image []byte, code driver.Code, log string, cuda int) string {
	given, newest := versionOfCode().FindSubmatch(image), versionOfDriver().FindStringSubmatch(log)
	if given == nil || newest == nil && code != unsupportedPTXVersion {
		return excerpt.Of(strings.TrimSpace(log), 1000)
	}
	limit := "only older PTX"
	if newest != nil {
		limit = "PTX up to " + newest[1]
	}
	return fmt.Sprintf("the code is PTX %s, but this driver is for CUDA %d.%d and reads %s; update the driver, or build a cubin or older PTX",
		given[1], cuda/1000, cuda%1000/10, limit)
}
