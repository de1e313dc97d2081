package standin

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/ebitengine/purego"
	"github.com/ianlancetaylor/demangle"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/cpu"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// PageFaultKernel names a kernel (char* p, long long at) that is not run. The process dies as if it had faulted at p[at] under ROCm.
const PageFaultKernel = "page_fault"

// runtime does the work of the functions in runtime.cpp.
type runtime struct {
	driver.Native
	pageFault uintptr
	objects   sync.Map // of *codeobject.Object by driver.Module
	functions sync.Map // of *function by handle
}

type function struct {
	driver.Function
	params []codeobject.Param
}

// words are a call's arguments. Only as many as it has may be read.
type words = [10]uint64

func (r *runtime) serve(name uintptr, a *words) uintptr {
	err := r.call(dl.GoString(name), a)
	const illegalAddress, assertion, launchFailed = 700, 710, 719
	fault, isFault := errors.AsType[*driver.Fault](err)
	code, isCode := errors.AsType[driver.Code](err)
	switch {
	case err == nil || isCode:
		return uintptr(code)
	case !isFault:
		panic(err)
	case fault.Kind == driver.OutOfBounds:
		return illegalAddress
	case fault.Kind == driver.DeviceAssert:
		return assertion
	}
	return launchFailed
}

// result returns a function that stores a call's value at an address, and passes its error on.
func result[T any](address uint64) func(T, error) error {
	return func(value T, err error) error {
		*dl.Pointer[T](uintptr(address)) = value
		return err
	}
}

func ready(done bool, err error) error {
	if err == nil && !done {
		return driver.NotReady
	}
	return err
}

func (r *runtime) call(name string, a *words) (err error) {
	ctx, stream, event := context.Background(), driver.Stream(a[0]), driver.Event(a[0])
	switch name {
	case "hipInit":
		r.Native, err = cpu.Open(driver.Selection{})
		return err
	case "multiprocessors":
		return result[int32](a[0])(int32(r.Info().Multiprocessors), nil)

	case "hipMalloc":
		return result[driver.Ptr](a[0])(r.Alloc(ctx, int(a[1])))
	case "hipFree":
		return r.Free(driver.Ptr(a[0]))
	case "hipMemcpyHtoDAsync":
		return r.Upload(ctx, stream, driver.Ptr(a[1]), dl.Bytes(uintptr(a[2]), int(a[3])))
	case "hipMemcpyDtoHAsync", "hipMemcpyAsync":
		return r.Copy(stream, driver.Ptr(a[1]), driver.Ptr(a[2]), int(a[3]))
	case "hipMemsetD8Async":
		return r.Fill(stream, driver.Ptr(a[1]), byte(a[2]), int(a[3]))

	case "hipStreamCreateWithFlags":
		return result[driver.Stream](a[0])(r.NewStream())
	case "hipStreamDestroy":
		return r.DestroyStream(stream)
	case "hipStreamSynchronize":
		return r.Wait(ctx, stream)
	case "hipStreamQuery":
		return ready(r.Done(ctx, stream))
	case "hipStreamWaitEvent":
		return r.After(stream, driver.Event(a[1]))
	case "hipStreamWriteValue32":
		return r.Signal(stream, driver.Ptr(a[1]), uint32(a[2]))

	case "hipEventCreateWithFlags":
		return result[driver.Event](a[0])(r.NewEvent())
	case "hipEventDestroy":
		return r.DestroyEvent(event)
	case "hipEventRecord":
		return r.Record(event, driver.Stream(a[1]))
	case "hipEventSynchronize":
		return r.WaitEvent(ctx, event)
	case "hipEventQuery":
		return ready(r.EventDone(ctx, event))
	case "hipEventElapsedTime":
		elapsed, err := r.Elapsed(ctx, driver.Event(a[1]), driver.Event(a[2]))
		return result[float32](a[0])(float32(elapsed)/float32(time.Millisecond), err)
	}
	return r.callOnCode(ctx, name, a)
}

func (r *runtime) callOnCode(ctx context.Context, name string, a *words) error {
	switch name {
	case "hipModuleLoadData":
		return result[driver.Module](a[0])(r.loadTwin(ctx, uintptr(a[1])))
	case "hipModuleUnload":
		r.objects.Delete(driver.Module(a[0]))
		return r.Unload(ctx, driver.Module(a[0]))
	case "hipModuleGetFunction":
		return result[uint64](a[0])(r.resolve(ctx, driver.Module(a[1]), dl.GoString(uintptr(a[2]))))
	case "hipModuleGetGlobal":
		ptr, size, err := r.Global(ctx, driver.Module(a[2]), dl.GoString(uintptr(a[3])))
		return result[driver.Ptr](a[0])(ptr, result[int](a[1])(size, err))
	case "maxThreads":
		return result[int32](a[0])(int32(r.function(a[1]).MaxThreads), nil)
	case "staticShared":
		return result[int32](a[0])(int32(r.function(a[1]).StaticShared), nil)
	case "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor":
		blocks, err := r.Occupancy(ctx, &r.function(a[1]).Function, int(a[2]), int(a[3]))
		return result[int32](a[0])(int32(blocks), err)
	case "hipModuleLaunchKernel":
		return r.launch(a, false)
	case "hipModuleLaunchCooperativeKernel":
		return r.launch(a, true)
	}
	return errors.New("the stand-in lacks " + name)
}

func (r *runtime) loadTwin(ctx context.Context, image uintptr) (driver.Module, error) {
	twin, err := os.ReadFile(twinPath(image))
	if err != nil {
		return 0, driver.InvalidImage
	}
	file, err := codeobject.Read(twin)
	if err != nil {
		return 0, err
	}
	object, err := file.For(r.Info().Target)
	if err != nil {
		return 0, err
	}
	module, err := r.Load(ctx, twin)
	r.objects.Store(module, object)
	return module, err
}

func (r *runtime) resolve(ctx context.Context, module driver.Module, name string) (uint64, error) {
	object, _ := r.objects.Load(module)
	kernel, err := object.(*codeobject.Object).Kernel(name)
	if err != nil { // types such as bfloat16 are mangled differently for the CPU
		kernel, err = object.(*codeobject.Object).Kernel(demangle.Filter(name, demangle.NoParams, demangle.NoTemplateParams))
	}
	if err != nil {
		return 0, driver.NotFound
	}
	f := &function{Function: driver.Function{Name: kernel.Name, Label: kernel.Label}, params: kernel.Params}
	err = r.Resolve(ctx, module, &f.Function)
	r.functions.Store(f.Handle, f)
	return f.Handle, err
}

func (r *runtime) function(handle uint64) *function {
	f, _ := r.functions.Load(handle)
	return f.(*function)
}

func (r *runtime) launch(a *words, cooperative bool) error {
	f := r.function(a[0])
	l := &driver.Launch{
		Function: &f.Function, SharedBytes: uint32(a[7]), Stream: driver.Stream(a[8]), Cooperative: cooperative,
		Grid:  driver.Dim3{X: uint32(a[1]), Y: uint32(a[2]), Z: uint32(a[3])},
		Block: driver.Dim3{X: uint32(a[4]), Y: uint32(a[5]), Z: uint32(a[6])},
	}
	for i, p := range f.params {
		value := *dl.Pointer[uintptr](uintptr(a[9]) + uintptr(8*i))
		l.Args = append(append(l.Args, make([]byte, p.Offset-len(l.Args))...), dl.Bytes(value, p.Size)...)
	}
	if f.Name == PageFaultKernel {
		purego.SyscallN(r.pageFault, uintptr(binary.NativeEndian.Uint64(l.Args)+binary.NativeEndian.Uint64(l.Args[8:])))
	}
	return r.Launch(l)
}
