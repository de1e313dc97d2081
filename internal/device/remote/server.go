package remote

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/remote/remotepb"
	"github.com/hiploader/hiploader/internal/device/ring"
	"github.com/hiploader/hiploader/internal/process/wire/wirepb"
	"github.com/hiploader/hiploader/internal/sys/spin"
)

// server is the plugin's side of the control calls. It trusts its host.
type server struct {
	file    *os.File
	open    func() (driver.Native, error)
	device  driver.Native
	control *ring.Control
	failure atomic.Pointer[driver.Fault]
	// findings are those that the executor has counted, and the host has yet to fetch.
	findings atomic.Pointer[[]driver.Finding]

	mu        sync.RWMutex
	functions map[uint64]*driver.Function
	resolved  map[driver.Module][]uint64
	pinned    map[int64][]byte // by offset
}

// Register serves, in a plugin, the device that open gives, once the host asks
// for it. file is the host's [NewMemory].
func Register(s grpc.ServiceRegistrar, file *os.File, open func() (driver.Native, error)) {
	served := &server{
		file: file, open: open,
		functions: map[uint64]*driver.Function{}, resolved: map[driver.Module][]uint64{}, pinned: map[int64][]byte{},
	}
	s.RegisterService(&grpc.ServiceDesc{ServiceName: remotepb.Service, Methods: served.methods()}, nil)
}

// methods lists the control calls. The mailbox names each by its position, so the order is part of the protocol.
func (s *server) methods() []grpc.MethodDesc {
	return []grpc.MethodDesc{
		remotepb.Open.ServedBy(s.Open), remotepb.Failure.ServedBy(s.Failure), remotepb.Pin.ServedBy(s.Pin), remotepb.Unpin.ServedBy(s.Unpin),
		remotepb.Load.ServedBy(s.Load), remotepb.Unload.ServedBy(s.Unload), remotepb.Resolve.ServedBy(s.Resolve),
		remotepb.Global.ServedBy(s.Global), remotepb.Occupancy.ServedBy(s.Occupancy),
		remotepb.StartChecks.ServedBy(s.StartChecks), remotepb.Findings.ServedBy(s.Findings),
	}
}

// controlMethods is for the host, which needs only their names and order.
var controlMethods = new(server).methods()

func (s *server) Open(context.Context, *emptypb.Empty) (*wirepb.DeviceInfo, error) {
	memory, err := mapRegion(s.file, 0, MappedBytes)
	if err != nil {
		return nil, err
	}
	if s.device, err = s.open(); err != nil {
		return nil, err
	}
	onDevice, err := s.device.Pin(memory[:ring.ControlBytes])
	if err != nil {
		return nil, err
	}
	reader := ring.NewReader(memory)
	s.control = reader.Control
	go newExecutor(s, reader, onDevice).run()
	go func() { s.fail(s.serveMailbox(mailboxIn(memory))) }()
	info := wirepb.NewDeviceInfo(s.device.Info())
	_, info.Checks = s.device.(driver.Checker)
	return info, nil
}

func (s *server) newSpinner() *spin.Spinner {
	return &spin.Spinner{Budget: spin.Budget(s.device.Info().Backend == driver.CPU)}
}

// fail tells the host that the device has stopped. Only the first cause is kept.
func (s *server) fail(cause error) {
	if errors.Is(cause, ring.ErrCorrupt) {
		cause = protocolFault(cause)
	}
	s.failure.CompareAndSwap(nil, driver.AsFault(cause))
	s.control.Failed.Store(1)
	wakeAll(s.control)
}

func (s *server) Failure(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
	if fault := s.failure.Load(); fault != nil {
		return nil, fault
	}
	return &emptypb.Empty{}, nil
}

func (s *server) Pin(ctx context.Context, region *remotepb.Region) (*remotepb.Range, error) {
	memory, err := mapRegion(s.file, region.GetOffset(), int(region.GetBytes()))
	if err != nil {
		return nil, err
	}
	populate(ctx, memory)
	ptr, err := s.device.Pin(memory)
	if err != nil {
		return nil, errors.Join(err, unix.Munmap(memory))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pinned[region.GetOffset()] = memory
	return &remotepb.Range{Address: uint64(ptr), Bytes: region.GetBytes()}, nil
}

func (s *server) Unpin(_ context.Context, region *remotepb.Region) (*emptypb.Empty, error) {
	s.mu.Lock()
	memory := s.pinned[region.GetOffset()]
	delete(s.pinned, region.GetOffset())
	s.mu.Unlock()
	return &emptypb.Empty{}, errors.Join(s.device.Unpin(memory), unix.Munmap(memory))
}

func (s *server) Load(ctx context.Context, image *remotepb.Image) (*remotepb.Module, error) {
	load := s.device.Load
	if image.GetChecked() {
		load = s.device.(driver.Checker).LoadChecked
	}
	module, err := load(ctx, image.GetBytes())
	return &remotepb.Module{Handle: uint64(module)}, err
}

func (s *server) Unload(ctx context.Context, module *remotepb.Module) (*emptypb.Empty, error) {
	m := driver.Module(module.GetHandle())
	s.mu.Lock()
	for _, handle := range s.resolved[m] {
		delete(s.functions, handle)
	}
	delete(s.resolved, m)
	s.mu.Unlock()
	return &emptypb.Empty{}, s.device.Unload(ctx, m)
}

func (s *server) Resolve(ctx context.Context, symbol *remotepb.Symbol) (*remotepb.Function, error) {
	m := driver.Module(symbol.GetModule())
	f := &driver.Function{Name: string(symbol.GetName()), Label: string(symbol.GetLabel()), Offsets: symbol.GetOffsets()}
	if err := s.device.Resolve(ctx, m, f); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.functions[f.Handle], s.resolved[m] = f, append(s.resolved[m], f.Handle)
	return &remotepb.Function{Handle: f.Handle, MaxThreads: int32(f.MaxThreads), StaticShared: int32(f.StaticShared), Registers: int32(f.Registers), LocalBytes: int32(f.LocalBytes)}, nil
}

func (s *server) function(handle uint64) *driver.Function {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.functions[handle]
}

func (s *server) Global(ctx context.Context, symbol *remotepb.Symbol) (*remotepb.Range, error) {
	ptr, bytes, err := s.device.Global(ctx, driver.Module(symbol.GetModule()), string(symbol.GetName()))
	return &remotepb.Range{Address: uint64(ptr), Bytes: int64(bytes)}, err
}

func (s *server) Occupancy(ctx context.Context, block *remotepb.Block) (*remotepb.Count, error) {
	count, err := s.device.Occupancy(ctx, s.function(block.GetFunction()), int(block.GetThreads()), int(block.GetSharedBytes()))
	return &remotepb.Count{Count: int32(count)}, err
}
