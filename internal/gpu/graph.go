package gpu

import (
	"errors"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/hiploader/hiploader/hip/driver"
)

// Rewriting a node of a graph costs a quarter of a launch, but adding one costs
// three, so a backlog is replayed through a few graphs of fixed lengths.
const (
	shortestGraph = 4
	longestGraph  = 128
	// worthBuilding is how many launches a stream must first have had in a backlog.
	worthBuilding = 256
)

// A graph runs a fifth slower for good once a node has changed its kernel, so a
// sequence of kernels that keeps coming gets a graph of its own.
const (
	shortestOwnGraph = 16
	sightingsForOwn  = 3
	maxOwnNodes      = 4096 // of one stream
	maxSighted       = 1024
)

// graph is a chain of kernel nodes.
type graph struct {
	template, exec uintptr
	nodes          []uintptr
}

// graphSet holds one stream's graphs. Streams share none, since a
// graph never runs beside itself.
type graphSet struct {
	backlogged int
	graphs     map[graphKey]*graph
	sightings  map[graphKey]int
	ownNodes   int
}

type graphKey struct {
	length  int
	kernels uint64 // a hash of their sequence, or 0 for the graph that takes any
}

func (set *graphSet) keyFor(launches []driver.Launch) graphKey {
	shared := graphKey{length: len(launches)}
	if len(launches) < shortestOwnGraph {
		return shared
	}
	// A collision costs only speed, since every node is rewritten anyway.
	const fnvPrime = 1099511628211
	own := shared
	for i := range launches {
		own.kernels = (own.kernels ^ launches[i].Function.Handle) * fnvPrime
	}
	if set.graphs[own] != nil {
		return own
	}
	if len(set.sightings) >= maxSighted {
		clear(set.sightings)
	}
	if set.sightings[own]++; set.sightings[own] < sightingsForOwn || set.ownNodes >= maxOwnNodes {
		return shared
	}
	set.ownNodes += len(launches)
	return own
}

// replay runs as many of the first launches as one graph takes, which may be none.
func (d *device) replay(launches []driver.Launch) (int, error) {
	if len(launches) < shortestGraph {
		return 0, nil
	}
	stream := launches[0].Stream
	set := d.graphsOf(stream)
	if set.backlogged++; set.backlogged < worthBuilding {
		return 0, nil
	}
	launches = launches[:min(len(launches), longestGraph)]
	if first := slices.IndexFunc(launches, func(l driver.Launch) bool { return l.Cooperative }); first >= 0 {
		launches = launches[:first]
	}
	if len(launches) < shortestGraph {
		return 0, nil
	}
	launches = launches[:1<<(bits.Len(uint(len(launches)))-1)]

	g, err := d.graphFor(set, launches)
	if err != nil {
		// Some kernels fit no graph. Launched plainly, they run or give the true error.
		set.backlogged = 0
		return 0, nil
	}
	return len(launches), d.doReusing(d.calls.LaunchGraph, g.exec, uintptr(stream))
}

func (d *device) graphsOf(s driver.Stream) *graphSet {
	if d.graphs == nil {
		d.graphs = map[driver.Stream]*graphSet{}
	}
	if d.graphs[s] == nil {
		d.graphs[s] = &graphSet{graphs: map[graphKey]*graph{}, sightings: map[graphKey]int{}}
	}
	return d.graphs[s]
}

// graphFor returns a graph of exactly these launches. Rewriting one does not
// change the runs of it that are already queued.
func (d *device) graphFor(set *graphSet, launches []driver.Launch) (*graph, error) {
	key := set.keyFor(launches)
	g := set.graphs[key]
	if g == nil {
		g = &graph{nodes: make([]uintptr, len(launches))}
		if err := d.build(g, launches); err != nil {
			return nil, errors.Join(err, d.destroy(g))
		}
		set.graphs[key] = g
		return g, nil
	}
	for i, node := range g.nodes {
		if err := d.doReusing(d.calls.SetNode, g.exec, node, d.describeNode(&launches[i])); err != nil {
			return nil, err
		}
	}
	return g, nil
}

func (d *device) describeNode(l *driver.Launch) uintptr {
	d.vendor.PutNode(&d.node, l, d.pointToArgs(l))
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

// dropGraphs destroys the graphs of the streams that match, within on. It fails
// only after a fault, which the caller's next call reports.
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
