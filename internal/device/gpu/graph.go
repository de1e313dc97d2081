package gpu

import (
	"errors"
	"unsafe"

	"github.com/hiploader/hiploader/hip/driver"
)

// graph is a chain of kernel nodes.
type graph struct {
	template, exec uintptr
	nodes          []uintptr
}

// graphFor returns the graph with that key, which it builds on first use.
func (d *device) graphFor(set *graphSet, key graphKey, launches []driver.Launch) (*graph, error) {
	if set.graphs[key] == nil {
		g := &graph{nodes: make([]uintptr, len(launches))}
		if err := d.build(g, launches); err != nil {
			return nil, errors.Join(err, d.destroy(g))
		}
		set.add(key, g)
	}
	return set.graphs[key], nil
}

// rewrite sets the nodes of g to these launches. Runs of g that are already queued do not change.
func (d *device) rewrite(g *graph, launches []driver.Launch) error {
	for i, node := range g.nodes {
		if err := d.doReusing(d.calls.SetNode, g.exec, node, d.describeNode(&launches[i])); err != nil {
			return err
		}
	}
	return nil
}

func (d *device) describeNode(l *driver.Launch) uintptr {
	d.graphVendor.PutNode(&d.node, l, d.pointToArgs(l))
	return uintptr(unsafe.Pointer(&d.node))
}

func (d *device) build(g *graph, launches []driver.Launch) error {
	if err := d.do(d.calls.NewGraph, uintptr(unsafe.Pointer(&g.template)), 0); err != nil {
		return err
	}
	var previous *uintptr
	for i := range launches {
		node := &g.nodes[i]
		if err := d.do(d.calls.AddNode, uintptr(unsafe.Pointer(node)), g.template, uintptr(unsafe.Pointer(previous)), uintptr(min(i, 1)), d.describeNode(&launches[i])); err != nil {
			return err
		}
		previous = node
	}
	return d.do(d.calls.Instantiate, uintptr(unsafe.Pointer(&g.exec)), g.template, 0)
}

func (d *device) destroy(g *graph) (err error) {
	if g.exec != 0 {
		err = d.do(d.calls.DestroyExec, g.exec)
	}
	if g.template != 0 {
		err = errors.Join(err, d.do(d.calls.DestroyGraph, g.template))
	}
	return err
}

// dropGraphs destroys the graphs of the streams that match. The device must be current. Errors are
// ignored: they come only after a fault, which the caller's next call reports.
func (d *device) dropGraphs(match func(driver.Stream) bool) {
	d.launching.Lock()
	defer d.launching.Unlock()
	for stream, set := range d.graphs {
		if match(stream) {
			for _, g := range set.graphs {
				_ = d.destroy(g)
			}
			delete(d.graphs, stream)
		}
	}
}

func anyStream(driver.Stream) bool { return true }
