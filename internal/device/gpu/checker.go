package gpu

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"sync"
	"unsafe"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/ptxcheck"
	"github.com/hiploader/hiploader/internal/device/nvidia/monitor"
)

// checks is the state of a device whose kernels check themselves. Only NVIDIA's can.
type checks struct {
	*monitor.Monitor

	mu        sync.Mutex
	modules   map[driver.Module]*checkedModule
	functions map[uint64]*checkedModule // by a function's handle
	globals   map[driver.Module][]driver.Ptr
	foreign   []driver.Ptr     // what the latest launch was allowed besides
	unchecked []driver.Finding // of the latest launch
}

// checkedModule is one that LoadChecked has loaded.
type checkedModule struct {
	handle   driver.Module
	object   *codeobject.Object
	attached *monitor.Module // nil if it runs unchanged
	whyNot   string
	said     map[string]bool // the kernels that have given that reason
	plain    driver.Module   // the unchanged code, once a launch has needed it
}

var _ driver.Checker = (*device)(nil)

func (d *device) StartChecks(_ context.Context, level driver.Sanitize) error {
	if d.info.Backend != driver.NVIDIA {
		return driver.NotSupported
	}
	// The monitor is called from any thread, and its own memory is not for kernels.
	m := monitor.New(&device{state: d.state, private: true}, level)
	d.checks.Store(&checks{
		Monitor: m, modules: map[driver.Module]*checkedModule{}, functions: map[uint64]*checkedModule{}, globals: map[driver.Module][]driver.Ptr{},
	})
	return nil
}

// monitor is nil before StartChecks.
func (d *device) monitor() *monitor.Monitor {
	if c := d.checks.Load(); c != nil && !d.private {
		return c.Monitor
	}
	return nil
}

func (d *device) Allow(buffer driver.Ptr, bytes int) error {
	if m := d.monitor(); m != nil {
		m.Allow(buffer, bytes)
	}
	return nil
}

func (d *device) Forbid(buffer driver.Ptr) error {
	if m := d.monitor(); m != nil {
		m.Forbid(buffer)
	}
	return nil
}

func (d *device) LoadChecked(ctx context.Context, image []byte) (driver.Module, error) {
	c := d.checks.Load()
	file, err := codeobject.Read(image)
	if err != nil || c == nil || len(file.Objects) != 1 {
		return d.Load(ctx, image)
	}
	m := &checkedModule{object: &file.Objects[0], said: map[string]bool{}}
	if m.handle, err = d.loadWithChecks(ctx, m.object); err == nil {
		var symbol driver.Ptr
		if symbol, _, err = d.global(m.handle, ptxcheck.Symbol); err == nil {
			m.attached, err = c.Attach(ctx, symbol)
		}
	}
	if err != nil {
		m.attached, m.whyNot = nil, "its accesses are not checked: "+err.Error()
		if err := d.release(d.calls.Load, uintptr(m.handle)); err != nil {
			return 0, err
		}
		if m.handle, err = d.Load(ctx, image); err != nil {
			return 0, err
		}
	}
	for _, g := range m.object.Globals { // a kernel may pass their addresses to those of other modules
		_, _, _ = d.Global(ctx, m.handle, g.Name) // one that was optimised away has no address
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.modules[m.handle] = m
	return m.handle, nil
}

// loadWithChecks may return a module along with an error.
func (d *device) loadWithChecks(ctx context.Context, object *codeobject.Object) (module driver.Module, err error) {
	code := object.Checked
	switch {
	case object.Format == codeobject.FormatPTX:
		code = object.Image
	case len(code) == 0:
		return 0, errors.New("the code has no PTX")
	case bytes.HasPrefix(code, []byte("\x7fELF")):
		return d.Load(ctx, code)
	}
	load := func(text string) (registers ptxcheck.Registers, err error) {
		if err := d.release(d.calls.Load, uintptr(module)); err != nil {
			return nil, err
		}
		if module, err = d.Load(ctx, []byte(text)); err != nil {
			return nil, err
		}
		return d.registers(ctx, module, object.Kernels)
	}
	err = ptxcheck.Build(string(code), func(checked *ptxcheck.Checked) (ptxcheck.Registers, error) { return load(checked.String()) },
		func() (ptxcheck.Registers, error) {
			plain, err := d.Load(ctx, code)
			if err != nil {
				return nil, err
			}
			registers, err := d.registers(ctx, plain, object.Kernels)
			return registers, errors.Join(err, d.release(d.calls.Load, uintptr(plain)))
		})
	return module, err
}

func (d *device) registers(ctx context.Context, m driver.Module, kernels []codeobject.Kernel) (ptxcheck.Registers, error) {
	registers := ptxcheck.Registers{}
	for _, k := range kernels {
		f := driver.Function{Name: k.Name}
		if err := d.Resolve(ctx, m, &f); err != nil {
			return nil, err
		}
		registers[k.Name] = f.Registers
	}
	return registers, nil
}

// resolved notes which module a function belongs to. Like the next two, it does nothing if c is nil.
func (c *checks) resolved(m driver.Module, f *driver.Function) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if module := c.modules[m]; module != nil {
		c.functions[f.Handle] = module
	}
}

// foundGlobal allows a module's variable until that is unloaded.
func (c *checks) foundGlobal(m driver.Module, p driver.Ptr, bytes int) {
	if c == nil {
		return
	}
	c.Allow(p, bytes)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.globals[m] = append(c.globals[m], p)
}

// unloading forgets a module, and returns its unchanged twin, if it has one.
func (c *checks) unloading(m driver.Module) (plain driver.Module) {
	if c == nil {
		return 0
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range append(c.globals[m], 0) {
		c.Forbid(p)
	}
	if module := c.modules[m]; module != nil {
		plain = module.plain
	}
	for handle, module := range c.functions {
		if module.handle == m {
			delete(c.functions, handle)
		}
	}
	delete(c.modules, m)
	delete(c.globals, m)
	return plain
}

func (c *checks) moduleOf(f *driver.Function) *checkedModule {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.functions[f.Handle]
}

// say gives the reason for which a kernel runs unchanged, once.
func (c *checks) say(m *checkedModule, kernel, why string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !m.said[kernel] {
		m.said[kernel] = true
		c.unchecked = append(c.unchecked, driver.Finding{Kind: driver.Unchecked, Detail: why, Access: driver.Access{ThreadUnknown: true}})
	}
}

func (d *device) launchChecked(c *checks, m *checkedModule, l *driver.Launch) error {
	const outOfResources, cooperativeTooLarge = driver.Code(701), driver.Code(720)
	if m.attached == nil {
		c.say(m, l.Function.Name, m.whyNot)
		return d.launchAll(unsafe.Slice(l, 1))
	}
	d.allowForeign(c, l)
	err := c.Launch(context.Background(), m.attached, l, func(l *driver.Launch) error { return d.launchAll(unsafe.Slice(l, 1)) })
	if errors.Is(err, outOfResources) || errors.Is(err, cooperativeTooLarge) {
		c.say(m, l.Function.Name, "its accesses are not checked: with checks, so large a launch does not fit on the GPU")
		return d.launchUnchanged(m, *l)
	}
	return err
}

// allowForeign lets a launch use the allocations that its arguments point to, if another library in this process made them.
func (d *device) allowForeign(c *checks, l *driver.Launch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.foreign { // they may have been freed since
		c.Forbid(p)
	}
	c.foreign = c.foreign[:0]
	for args := l.Args; len(args) >= 8; args = args[8:] {
		p := driver.Ptr(binary.LittleEndian.Uint64(args))
		if p>>32 == 0 || p>>48 != 0 || c.Overlaps(p, 1) {
			continue
		}
		var base driver.Ptr
		var bytes int
		if d.call(d.calls.AddressRange, uintptr(unsafe.Pointer(&base)), uintptr(unsafe.Pointer(&bytes)), uintptr(p)) == nil &&
			!d.owns(d.calls.Alloc, uintptr(base)) && !c.Overlaps(base, bytes) {
			c.Allow(base, bytes)
			c.foreign = append(c.foreign, base)
		}
	}
}

// launchUnchanged runs a kernel from a second module, which is lent the values of the first one's variables.
func (d *device) launchUnchanged(m *checkedModule, l driver.Launch) (err error) {
	ctx := context.Background()
	if m.plain == 0 {
		if m.plain, err = d.Load(ctx, m.object.Image); err != nil {
			return err
		}
	}
	l.Function = new(*l.Function)
	if err := d.Resolve(ctx, m.plain, l.Function); err != nil {
		return err
	}
	copyGlobals := func(to, from driver.Module) (err error) {
		for _, g := range m.object.Globals {
			dst, bytes, dstErr := d.global(to, g.Name)
			if src, _, srcErr := d.global(from, g.Name); dstErr == nil && srcErr == nil {
				err = cmp.Or(err, d.Copy(l.Stream, dst, src, bytes))
			}
		}
		return err
	}
	return cmp.Or(copyGlobals(m.plain, m.handle), d.launchAll(unsafe.Slice(&l, 1)), copyGlobals(m.handle, m.plain))
}

func (d *device) Findings(ctx context.Context, s driver.Stream) ([]driver.Finding, error) {
	c := d.checks.Load()
	if c == nil {
		return nil, nil
	}
	findings, err := c.Findings(ctx, s)
	c.mu.Lock()
	defer c.mu.Unlock()
	findings, c.unchecked = append(findings, c.unchecked...), nil
	return findings, err
}
