package hip

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync/atomic"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/hooks"
)

// Code is a compiled code object. Image can be saved, and loaded again later.
type Code struct {
	Image  []byte
	Log    string // the compiler's warnings
	Cached bool   // whether it came from the compile cache
	// Unchecked loads the code as it is even in checked mode, as for timing it.
	Unchecked bool
	// ReadSource returns the text of a file that the code was compiled from, or "". A fault or a note then
	// quotes its line, and names the kernel's parameters. Compile sets it.
	ReadSource func(file string) string
}

// Compile compiles a program for this device, in a process of its own. Source
// that does not compile gives a [*CompileError].
func (d *Device) Compile(ctx context.Context, program Program) (*Code, error) {
	program.Checked = program.Checked || d.sanitize != SanitizeOff
	result, err := d.internal.Compile(ctx, d.info.Target, program)
	if err != nil {
		return nil, err
	}
	return &Code{Image: result.Image, Log: result.Log, Cached: result.Cached, ReadSource: d.internal.Sources(program)}, nil
}

// Module is a code object that has been loaded on a device: a set of kernels, with its own copy of each
// global variable. A Module and its kernels stay valid across a reset.
type Module struct {
	dev        *Device
	object     *codeobject.Object
	unchecked  bool
	readSource func(file string) string
	// unloading is set when Unload begins, and refuses new work. unused is set once queued work has finished
	// too.
	unloading, unused atomic.Bool

	// Device.mu guards the rest.
	kernels map[string]*Kernel // by lowered name
	globals map[string]*global
	// ran says that a kernel may have written to globals. ranIn is the failed connection with which such
	// writes were lost.
	ran   bool
	ranIn *connection
	// lossUnreported says that no error will tell the module's user of that loss, unless the next launch does.
	lossUnreported bool
	lastQueue      *queue // of the latest launch
	lastLaunch     uint64 // the connection's clock then
	// needRewrite counts the globals that the host wrote before a fault, and must write again.
	needRewrite int
	copies      refCount // from and to its globals
}

var errUnloaded = driver.Errorf(driver.InvalidHandle, "the module has been unloaded")

// Load loads compiled code.
func (d *Device) Load(ctx context.Context, code *Code) (*Module, error) {
	if code == nil {
		return nil, driver.Errorf(driver.InvalidValue, "the code is nil")
	}
	own := *code
	own.Image = bytes.Clone(code.Image)
	return d.load(ctx, own)
}

// LoadBytes loads a code object, or this device's part of a bundle. The caller
// may overwrite image as soon as it returns.
func (d *Device) LoadBytes(ctx context.Context, image []byte) (*Module, error) {
	return d.Load(ctx, &Code{Image: image})
}

// LoadFile is LoadBytes of a file's contents.
func (d *Device) LoadFile(ctx context.Context, path string) (*Module, error) {
	image, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, driver.Errorf(driver.FileNotFound, "%v", err)
	}
	if err != nil {
		return nil, err
	}
	m, err := d.load(ctx, Code{Image: image})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

func (d *Device) load(ctx context.Context, code Code) (*Module, error) {
	file, err := codeobject.Read(code.Image)
	if err != nil {
		return nil, err
	}
	choose := file.For
	if d.sanitize != SanitizeOff && !code.Unchecked {
		choose = file.ForChecking
	}
	object, err := choose(d.info.Target)
	if err != nil {
		return nil, err
	}
	code.Unchecked = code.Unchecked || d.info.Backend != CPU && ctx.Value(hooks.ForeignKey{}) != nil
	m := &Module{dev: d, object: object, unchecked: code.Unchecked, readSource: code.ReadSource, kernels: map[string]*Kernel{}, globals: map[string]*global{}}
	err = d.locked(ctx, d.defaultStream, func(c *connection) error {
		err := d.unlocked(func() error {
			_, err := c.module(ctx, m)
			return err
		})
		if err == nil {
			d.modules[m] = struct{}{}
			d.modulesChanged()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return m, nil
}

// Kernels describes the module's kernels. The caller must not change the result.
func (m *Module) Kernels() []codeobject.Kernel { return m.object.Kernels }

// Globals describes the module's variables. The caller must not change the result.
func (m *Module) Globals() []codeobject.Global { return m.object.Globals }

// Kernel finds a kernel by its name, a name expression or its lowered name.
func (m *Module) Kernel(name string) (*Kernel, error) {
	description, err := m.object.Kernel(name)
	if err != nil {
		return nil, err
	}
	var k *Kernel
	err = m.dev.locked(context.Background(), nil, func(c *connection) error {
		if k = m.kernels[description.Name]; k == nil {
			k = newKernel(m, *description)
			m.kernels[description.Name] = k
			m.dev.modulesChanged()
		}
		return k.bind(context.Background(), c)
	})
	if err != nil {
		return nil, err
	}
	return k, nil
}

// Unload waits for queued work, and releases the module. A second Unload does nothing.
// If it returns ctx's own error, the module is still in use: call it again.
func (m *Module) Unload(ctx context.Context) error {
	d := m.dev
	ended, err := d.lockToRelease(ctx)
	if err != nil {
		return err
	}
	defer d.mu.Unlock()
	m.unloading.Store(true)
	delete(d.modules, m)
	defer d.modulesChanged()
	c := d.conn.Load()
	if c == nil || c.fault != nil || m.unused.Load() {
		m.unused.Store(true)
		return nil
	}
	// A copy may be stuck behind queued work, and then queue more.
	copying := m.copies.count > 0
	if err = d.drain(ctx, c); err == nil && copying {
		if err = d.awaitZero(ctx, &m.copies); err == nil {
			err = d.drain(ctx, c)
		}
	}
	if err == nil {
		m.unused.Store(true)
		if ended && !d.closed() {
			d.background.Go(func() { _ = c.drop(d.lifetime, m) }) // this fails only by a fault, which a wait reports
			return nil
		}
		err = d.unlocked(func() error { return c.drop(ctx, m) })
	}
	if err != nil {
		err = d.explain(ctx, c, d.defaultStream, err)
	}
	if c.fault != nil {
		m.unused.Store(true)
	}
	return err
}
