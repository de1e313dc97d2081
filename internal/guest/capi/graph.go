package capi

import (
	"slices"
	"structs"
	"unsafe"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
)

// graph is a hipGraph_t or a hipGraphExec_t (an instance), whose nodes are in
// the order in which they run. As in HIP, one thread at a time may use it.
type graph struct{ nodes []*node }

type node struct {
	work  operation
	after []*node
	// In an instance, handle is that of the original node.
	handle handle
	graph  *graph
}

func (g *graph) add(work operation, after []*node) *node {
	n := &node{work: work, after: slices.Clone(after), graph: g}
	g.nodes = append(g.nodes, n)
	return n
}

// inOrder returns the nodes and their dependencies in topological order.
func inOrder(nodes []*node) (ordered []*node, acyclic bool) {
	placed := map[*node]bool{} // false while its predecessors are being placed
	var place func(nodes []*node) bool
	place = func(nodes []*node) bool {
		for _, n := range nodes {
			if done, seen := placed[n]; done {
				continue
			} else if seen {
				return false
			}
			placed[n] = false
			if !place(n.after) {
				return false
			}
			placed[n], ordered = true, append(ordered, n)
		}
		return true
	}
	acyclic = place(nodes)
	return ordered, acyclic
}

// copyOf returns a snapshot of a graph.
func (rt *hipRuntime) copyOf(h handle) (*graph, error) {
	g, err := rt.graphs.get(h)
	if err != nil {
		return nil, driver.InvalidValue
	}
	ordered, acyclic := inOrder(g.nodes)
	if !acyclic {
		return nil, driver.InvalidValue
	}
	copied, twins := &graph{}, map[*node]*node{}
	for _, n := range ordered {
		twin := copied.add(n.work, n.after)
		twin.handle, twins[n] = n.handle, twin
		for i, earlier := range n.after {
			twin.after[i] = twins[earlier]
		}
	}
	return copied, nil
}

func (g *graph) run(s *hip.Stream) error {
	for _, n := range g.nodes {
		if err := n.work(s); err != nil {
			return err
		}
	}
	return nil
}

// publish gives handles to a graph and its nodes.
func (rt *hipRuntime) publish(g *graph) handle {
	for _, n := range g.nodes {
		n.handle = rt.nodes.add(n)
	}
	return rt.graphs.add(g)
}

func (rt *hipRuntime) graphCreate(out *handle, flags uint32) error {
	if out == nil || flags != 0 {
		return driver.InvalidValue
	}
	return put(out, rt.publish(&graph{}))
}

func (rt *hipRuntime) graphClone(out *handle, h handle) error {
	clone, err := rt.copyOf(h)
	if err != nil || out == nil {
		return driver.InvalidValue
	}
	return put(out, rt.publish(clone))
}

func (rt *hipRuntime) graphDestroy(h handle) error {
	g, err := rt.graphs.remove(h)
	if err != nil {
		return driver.InvalidValue
	}
	for _, n := range g.nodes {
		_, _ = rt.nodes.remove(n.handle) // publish or addNode has added it
	}
	return nil
}

// nodeLister is the entry point that lists those of a graph's nodes that are wanted.
func (rt *hipRuntime) nodeLister(wanted func(*node) bool) any {
	return func(h handle, out *handle, count *uint) error {
		g, err := rt.graphs.get(h)
		if err != nil || count == nil {
			return driver.InvalidValue
		}
		var found []handle
		for _, n := range g.nodes {
			if wanted(n) {
				found = append(found, n.handle)
			}
		}
		if out == nil {
			return put(count, uint(len(found)))
		}
		handles := unsafe.Slice(out, *count)
		clear(handles)
		return put(count, uint(copy(handles, found)))
	}
}

// nodesOf finds a graph, and some of its nodes.
func (rt *hipRuntime) nodesOf(h handle, handles *handle, count uint) (*graph, []*node, error) {
	g, err := rt.graphs.get(h)
	if err != nil || handles == nil && count > 0 {
		return nil, nil, driver.InvalidValue
	}
	var nodes []*node
	for _, h := range unsafe.Slice(handles, count) {
		n, err := rt.nodes.get(h)
		if err != nil || n.graph != g {
			return nil, nil, driver.InvalidValue
		}
		nodes = append(nodes, n)
	}
	return g, nodes, nil
}

func (rt *hipRuntime) graphAddDependencies(h handle, from, to *handle, count uint) error {
	_, earlier, err := rt.nodesOf(h, from, count)
	if err != nil {
		return err
	}
	_, later, err := rt.nodesOf(h, to, count)
	for i, n := range later {
		n.after = append(n.after, earlier[i])
	}
	return err
}

func (rt *hipRuntime) addNode(out *handle, h handle, after *handle, count uint, work operation) error {
	g, earlier, err := rt.nodesOf(h, after, count)
	if err != nil || out == nil {
		return driver.InvalidValue
	}
	n := g.add(work, earlier)
	n.handle = rt.nodes.add(n)
	return put(out, n.handle)
}

func (rt *hipRuntime) addEmptyNode(out *handle, h handle, after *handle, count uint) error {
	return rt.addNode(out, h, after, count, nothing)
}

// nodeAdder returns a hipGraphAdd*Node entry point. prepare turns its parameters into work.
func nodeAdder[Params comparable](rt *hipRuntime, prepare func(Params) (operation, error)) any {
	return func(out *handle, h handle, after *handle, count uint, params Params) error {
		var null Params
		if params == null {
			return driver.InvalidValue
		}
		work, err := prepare(params)
		if err != nil {
			return err
		}
		return rt.addNode(out, h, after, count, work)
	}
}

// memsetParams is hipMemsetParams.
type memsetParams struct {
	_                  structs.HostLayout
	dst                uintptr
	pitch              uint
	value, elementSize uint32
	width, height      uint
}

func (rt *hipRuntime) memsetNode(p *memsetParams) (operation, error) {
	extent := triple{x: sum(p.width, uint(p.elementSize), 0), y: p.height, z: 1}
	dst := pitched{address: p.dst, pitch: p.pitch}
	if p.height == 1 {
		dst.pitch = extent.x
	}
	return rt.filling(dst, extent, p.value, p.elementSize)
}

// hostParams is hipHostNodeParams.
type hostParams struct {
	_              structs.HostLayout
	function, data uintptr
}

func hostNode(p *hostParams) (operation, error) { return calling(p.function, p.data) }

func (rt *hipRuntime) kernelNode(p *launchParams) (operation, error) { return rt.launching(p, 0) }

func (rt *hipRuntime) childNode(h handle) (operation, error) {
	child, err := rt.copyOf(h)
	if err != nil {
		return nil, err
	}
	return child.run, nil
}

func (rt *hipRuntime) setKernel(n *node, p *launchParams) error {
	if p == nil {
		return driver.InvalidValue
	}
	work, err := rt.kernelNode(p)
	if err == nil {
		n.work = work
	}
	return err
}

func (rt *hipRuntime) kernelNodeSetParams(h handle, p *launchParams) error {
	n, err := rt.nodes.get(h)
	if err != nil {
		return driver.InvalidValue
	}
	return rt.setKernel(n, p)
}
