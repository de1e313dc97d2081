package interpose

import (
	"structs"
	"unsafe"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/checked"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// launchKernel hooks cuLaunchKernel, or cuLaunchCooperativeKernel, which lacks its last argument.
func (v *cuda) launchKernel(defaultStream driver.Stream, cooperative bool) dl.Hook {
	return func(c *dl.Call) uintptr {
		a := c.Args
		if cooperative {
			a[10] = 0
		}
		return v.launchCall(c, func() *launch {
			return v.describe(a[0], a[9], a[10], driver.Launch{
				Grid:        driver.Dim3{X: uint32(a[1]), Y: uint32(a[2]), Z: uint32(a[3])},
				Block:       driver.Dim3{X: uint32(a[4]), Y: uint32(a[5]), Z: uint32(a[6])},
				SharedBytes: uint32(a[7]), Stream: streamOf(a[8], defaultStream), Cooperative: cooperative,
			})
		})
	}
}

// launchConfig is CUlaunchConfig.
type launchConfig struct {
	_           structs.HostLayout
	grid, block driver.Dim3
	sharedBytes uint32
	stream      uintptr
	attributes  *launchAttribute
	count       uint32
}

// launchAttribute is CUlaunchAttribute.
type launchAttribute struct {
	_     structs.HostLayout
	id, _ uint32
	value [16]uint32
}

// The numbers of CUlaunchAttributeID. The hints change only how fast a kernel runs.
const ignoredAttribute, cacheHint, cooperativeAttribute, overlapHint, priorityHint = 0, 1, 2, 6, 8

// launchConfigured hooks cuLaunchKernelEx.
func (v *cuda) launchConfigured(defaultStream driver.Stream) dl.Hook {
	return func(c *dl.Call) uintptr {
		config := dl.Pointer[launchConfig](c.Args[0])
		if config == nil || config.attributes == nil && config.count > 0 {
			return c.Forward()
		}
		return v.launchCall(c, func() *launch {
			l := v.describe(c.Args[1], c.Args[2], c.Args[3],
				driver.Launch{Grid: config.grid, Block: config.block, SharedBytes: config.sharedBytes, Stream: streamOf(config.stream, defaultStream)})
			if l == nil {
				return nil
			}
			for _, attribute := range unsafe.Slice(config.attributes, config.count) {
				switch attribute.id {
				case ignoredAttribute, cacheHint, overlapHint, priorityHint:
				case cooperativeAttribute:
					l.Cooperative = attribute.value[0] != 0
				default:
					l.replace = unchanged("its launch has attributes, such as a cluster's size")
				}
			}
			return l
		})
	}
}

// describe completes a launch, from the function and the two forms of its arguments.
func (v *cuda) describe(handle, params, extra uintptr, shape driver.Launch) *launch {
	k := v.kernelOf(handle)
	if k == nil {
		return nil
	}
	l := v.launchOf(k, shape)
	if l.Args = k.pack(params, extra); len(l.Args) != k.packedBytes {
		l.replace = unchanged("its arguments could not be read")
	}
	return l
}

func (v *cuda) launchOf(k *kernel, shape driver.Launch) *launch {
	l := &launch{Launch: shape}
	l.Function = k.Function
	l.replace = func(f *checked.Foreign) (func() error, string) { return v.replace(f, k, &l.Launch) }
	return l
}

// pack copies a launch's arguments. It returns nil if they are not all there.
func (k *kernel) pack(params, extra uintptr) []byte {
	const end, bufferPointer, bufferSize = 0, 1, 2 // the keys of extra
	packed := make([]byte, k.packedBytes)
	if params != 0 && extra == 0 {
		for i, pointer := range unsafe.Slice(dl.Pointer[uintptr](params), len(k.params)) {
			if pointer == 0 {
				return nil
			}
			copy(packed[k.params[i].Offset:], dl.Bytes(pointer, k.params[i].Size))
		}
		return packed
	}
	values := map[uintptr]uintptr{}
	for ; params == 0 && extra != 0 && *dl.Pointer[uintptr](extra) != end; extra += 2 * unsafe.Sizeof(extra) {
		pair := dl.Pointer[[2]uintptr](extra)
		values[pair[0]] = pair[1]
	}
	if len(values) != 2 || values[bufferPointer] == 0 || values[bufferSize] == 0 || *dl.Pointer[int](values[bufferSize]) < len(packed) {
		return nil
	}
	copy(packed, dl.Bytes(values[bufferPointer], len(packed)))
	return packed
}

// LaunchModuleKernel runs a launch that this process's own hipModule calls make for the library. image is
// the kernel's code object, and forward launches that as it is.
func LaunchModuleKernel(l *driver.Launch, image []byte, forward func() error) error {
	p := current.Load()
	if p == nil {
		return forward()
	}
	v, isCUDA := p.vendor.(*cuda)
	if !isCUDA {
		return forward()
	}
	return p.launch(forward, func() *launch {
		if k := v.adopt(l.Function, image); k != nil {
			return v.launchOf(k, *l)
		}
		return nil
	})
}
