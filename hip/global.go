package hip

import (
	"context"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
)

// global is a __device__ or __constant__ variable. Device.mu guards it.
type global struct {
	codeobject.Global
	module *Module
	block  *block

	written        bool        // by the host
	passedToKernel bool        // to any kernel, since the last reset
	lostIn         *connection // the failed connection that held its value; nil once it is overwritten whole
}

// Global returns a module's __device__ or __constant__ variable, by its name or
// a name expression, as a buffer.
//
// After a fault, a variable that may have been written cannot be read until it
// has been overwritten whole. If it was the host that wrote it, the module's
// kernels cannot be launched until then either. If a kernel wrote it, the next
// launch gives [ErrReset], unless another error has told of that loss.
func Global[T any](m *Module, name string) (*Buffer[T], error) {
	description, err := m.object.Global(name)
	if err != nil {
		return nil, err
	}
	var g *global
	err = m.dev.locked(context.Background(), nil, func(c *connection) error {
		if g = m.globals[description.Name]; g == nil {
			g = &global{Global: *description, module: m, lostIn: m.ranIn}
			g.block = &block{dev: m.dev, bytes: description.Size, global: g}
			m.globals[description.Name] = g
		}
		return g.bind(context.Background(), c)
	})
	if err != nil {
		return nil, err
	}
	return View[T](&Buffer[byte]{g.block.whole()})
}

// bind finds the variable in c. It keeps mu locked, since it may be called in the middle of a launch.
func (g *global) bind(ctx context.Context, c *connection) error {
	if g.module.unloading.Load() {
		return errUnloaded
	}
	if g.block.conn == c {
		return nil
	}
	loaded, err := c.module(ctx, g.module)
	if err != nil {
		return err
	}
	ptr, bytes, err := c.Global(ctx, loaded.handle, g.Name)
	if err != nil {
		return err
	}
	if bytes < g.Size {
		return driver.Errorf(driver.InvalidImage, "%s has %d bytes, where the code object says %d", g.Label, bytes, g.Size)
	}
	g.block.conn, g.block.ptr = c, ptr
	return nil
}

// use notes an access to that many of the variable's bytes, or refuses it.
func (g *global) use(ctx context.Context, c *connection, use access, bytes int) error {
	if err := g.bind(ctx, c); err != nil {
		return err
	}
	if g.lostIn != nil {
		if use != overwriting || bytes < g.Size {
			return g.lost()
		}
		if g.written {
			g.module.needRewrite--
		}
		g.lostIn = nil
	}
	g.written = g.written || use == overwriting
	g.passedToKernel = g.passedToKernel || use == passingToKernel
	return nil
}

func (g *global) lost() error {
	g.module.lossUnreported = false
	return g.lostIn.resetError("the value of " + g.Label + ", which must be written again,")
}

// loseGlobals notes that what was written to the module's variables has been lost with c.
func (m *Module) loseGlobals(c *connection) {
	if m.ran {
		// If a launch was lost too, the wait for it fails, and that tells its caller.
		m.lossUnreported = m.lastQueue.finished >= m.lastLaunch
		m.ranIn, m.ran, m.lastQueue = c, false, nil
	}
	m.needRewrite = 0
	for _, g := range m.globals {
		if g.written || g.passedToKernel || m.ranIn == c {
			g.lostIn, g.passedToKernel = c, false
		}
		if g.written {
			m.needRewrite++
		}
	}
}

// launchable returns the reason why the module's kernels cannot run, or nil.
func (m *Module) launchable() error {
	if m.needRewrite == 0 && !m.lossUnreported {
		return nil
	}
	for _, g := range m.globals {
		if g.written && g.lostIn != nil {
			return g.lost()
		}
	}
	m.lossUnreported = false
	for _, variable := range m.object.Globals {
		if g := m.globals[variable.Name]; g == nil || g.lostIn != nil {
			return m.ranIn.resetError("whatever kernels had written to " + variable.Label)
		}
	}
	return nil
}
