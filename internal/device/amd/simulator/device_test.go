package simulator

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/sarchlab/akita/v4/mem/mem"
	"github.com/sarchlab/akita/v4/mem/vm"
	"github.com/sarchlab/akita/v4/sim"
	"github.com/sarchlab/akita/v4/sim/directconnection"
	simdriver "github.com/sarchlab/mgpusim/v4/amd/driver"
	"github.com/sarchlab/mgpusim/v4/amd/emu"
	"github.com/sarchlab/mgpusim/v4/amd/emu/cdna3"
	"github.com/sarchlab/mgpusim/v4/amd/insts"
	"github.com/sarchlab/mgpusim/v4/amd/kernels"
	"github.com/sarchlab/mgpusim/v4/amd/timing/cp"

	"github.com/hiploader/hiploader/hip/driver"
)

// device is as much of a driver as the tests use. All its work is done at once.
type device struct {
	driver.Device
	engine  sim.Engine
	gpu     *simdriver.Driver
	queue   *simdriver.CommandQueue
	context *simdriver.Context
	modules []module
	kernels []*insts.KernelCodeObject
}

type module struct {
	image   []byte
	base    driver.Ptr
	symbols []elf.Symbol
}

// newDevice wires up a GPU by hand, since the simulator's own builder needs cgo.
func newDevice() *device {
	const log2PageSize, memoryBytes = 12, 4 * mem.GB
	engine, storage, pages := sim.NewSerialEngine(), mem.NewStorage(2*memoryBytes), vm.NewPageTable(log2PageSize)
	gpu := simdriver.MakeBuilder().WithMagicMemoryCopyMiddleware().WithEngine(engine).
		WithPageTable(pages).WithLog2PageSize(log2PageSize).WithGlobalStorage(storage).Build("Driver")
	processor := cp.MakeBuilder().WithEngine(engine).WithFreq(sim.GHz).Build("Processor")
	processor.Driver = gpu.GetPortByName("GPU")

	disassembler := insts.NewDisassembler()
	disassembler.IsCDNA3 = true
	newALU := func(memory emu.StorageAccessor) emu.ALU { return cdna3.NewALU(memory) }
	unit := emu.BuildComputeUnitWithALU("Unit", engine, disassembler, pages, log2PageSize, storage, nil, newALU, true)
	processor.RegisterCU(unit)

	bus := directconnection.MakeBuilder().WithEngine(engine).WithFreq(sim.GHz).Build("Bus")
	for _, port := range []sim.Port{processor.Driver, processor.ToDriver, processor.ToCUs, unit.ToDispatcher} {
		bus.PlugIn(port)
	}
	gpu.RegisterGPU(processor.ToDriver, simdriver.DeviceProperties{DRAMSize: memoryBytes, CUCount: 1})
	d := &device{engine: engine, gpu: gpu, context: gpu.Init()}
	gpu.SelectGPU(d.context, 1)
	d.queue = gpu.CreateCommandQueue(d.context)
	return d
}

// run does the queued work on this goroutine. The simulator's own can miss a wake-up.
func (d *device) run() error {
	d.gpu.TickLater()
	return d.engine.Run()
}

func (d *device) Info() driver.Info {
	return driver.Info{
		Target:     driver.Target{Backend: driver.AMD, Arch: "gfx942:sramecc+:xnack-", WarpSize: 64},
		Name:       "MGPUSim",
		MaxThreads: 1024, MaxBlock: driver.Dim3{X: 1024, Y: 1024, Z: 1024}, MaxGrid: driver.Dim3{X: 1 << 16, Y: 1 << 16, Z: 1 << 16},
		MemoryBytes: 1 << 30, Multiprocessors: 1,
	}
}

func (d *device) Close() error { return nil }

func (d *device) NewStream() (driver.Stream, error)         { return 1, nil }
func (d *device) Wait(context.Context, driver.Stream) error { return nil }

func (d *device) Alloc(_ context.Context, bytes int) (driver.Ptr, error) {
	return driver.Ptr(d.gpu.AllocateMemory(d.context, uint64(bytes))), nil
}

func (d *device) Upload(_ context.Context, _ driver.Stream, dst driver.Ptr, src []byte) error {
	d.gpu.EnqueueMemCopyH2D(d.queue, simdriver.Ptr(dst), src)
	return d.run()
}

func (d *device) Download(_ context.Context, _ driver.Stream, dst []byte, src driver.Ptr) error {
	d.gpu.EnqueueMemCopyD2H(d.queue, dst, simdriver.Ptr(src))
	return d.run()
}

func (d *device) Load(ctx context.Context, image []byte) (driver.Module, error) {
	file, err := elf.NewFile(bytes.NewReader(image))
	if err != nil {
		return 0, err
	}
	m := module{image: image}
	if m.symbols, err = file.Symbols(); err != nil {
		return 0, err
	}
	var memory []byte
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_LOAD {
			memory = append(memory, make([]byte, int(segment.Vaddr+segment.Memsz)-len(memory))...)
			copy(memory[segment.Vaddr:], image[segment.Off:][:segment.Filesz])
		}
	}
	m.base, _ = d.Alloc(ctx, len(memory))
	d.modules = append(d.modules, m)
	return driver.Module(len(d.modules)), d.Upload(ctx, 0, m.base, memory)
}

func (d *device) Global(_ context.Context, handle driver.Module, lowered string) (driver.Ptr, int, error) {
	m := d.modules[handle-1]
	i := slices.IndexFunc(m.symbols, func(symbol elf.Symbol) bool { return symbol.Name == lowered })
	if i < 0 {
		return 0, 0, fmt.Errorf("no symbol %s", lowered)
	}
	return m.base + driver.Ptr(m.symbols[i].Value), int(m.symbols[i].Size), nil
}

func (d *device) Resolve(_ context.Context, handle driver.Module, f *driver.Function) error {
	m := d.modules[handle-1]
	kernel := insts.LoadKernelCodeObjectFromBytes(m.image, f.Name)
	// Kernels run where the whole module lies, so that they reach its variables.
	kernel.KernelCodeEntryByteOffset = uint64(m.base) + kernel.Symbol.Value
	d.kernels = append(d.kernels, kernel)
	f.Handle, f.MaxThreads = uint64(len(d.kernels)), d.Info().MaxThreads
	return nil
}

// implicitArguments is how the arguments that the runtime supplies begin.
type implicitArguments struct {
	Grid  driver.Dim3
	Block [3]uint16
}

func (d *device) Launch(l *driver.Launch) error {
	kernel := d.kernels[l.Function.Handle-1]
	block := [3]uint16{uint16(l.Block.X), uint16(l.Block.Y), uint16(l.Block.Z)}
	arguments := append(slices.Clone(l.Args), make([]byte, -len(l.Args)&7)...)
	arguments, err := binary.Append(arguments, binary.LittleEndian, implicitArguments{l.Grid, block})
	if err != nil {
		return err
	}
	packet := &kernels.HsaKernelDispatchPacket{
		WorkgroupSizeX: block[0], WorkgroupSizeY: block[1], WorkgroupSizeZ: block[2],
		GridSizeX: l.Grid.X * l.Block.X, GridSizeY: l.Grid.Y * l.Block.Y, GridSizeZ: l.Grid.Z * l.Block.Z,
		KernargAddress: uint64(d.place(arguments)),
	}
	d.gpu.Enqueue(d.queue, &simdriver.LaunchKernelCommand{ID: sim.GetIDGenerator().Generate(), CodeObject: kernel, Packet: packet, DPacket: d.place(packet)})
	return d.run()
}

// place queues the copy of a value to new memory.
func (d *device) place(value any) simdriver.Ptr {
	ptr := d.gpu.AllocateMemory(d.context, uint64(binary.Size(value)))
	d.gpu.EnqueueMemCopyH2D(d.queue, ptr, value)
	return ptr
}
