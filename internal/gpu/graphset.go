package gpu

import "github.com/hiploader/hiploader/hip/driver"

// A graph runs a fifth slower for good once a node has changed its kernel, so a
// sequence of kernels that keeps coming gets a graph of its own.
const (
	shortestOwnGraph = 16
	sightingsForOwn  = 3
	maxOwnNodes      = 4096 // of one stream
	maxSighted       = 1024
)

// graphSet holds one stream's graphs. Streams share none, since a
// graph never runs beside itself.
type graphSet struct {
	backlogged int
	graphs     map[graphKey]*graph
	sightings  map[graphKey]int
	// strangers counts the latest sequences in a row that had not been seen before.
	strangers int
	ownNodes  int
}

type graphKey struct {
	length  int
	kernels uint64 // a hash of their sequence, or 0 for the graph that takes any
	turn    int    // tells apart graphs that are rewritten at the same time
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
	set.strangers++
	if set.graphs[own] != nil || set.sightings[own] > 0 {
		set.strangers = 0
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

func (d *device) graphsOf(s driver.Stream) *graphSet {
	if d.graphs == nil {
		d.graphs = map[driver.Stream]*graphSet{}
	}
	if d.graphs[s] == nil {
		d.graphs[s] = &graphSet{graphs: map[graphKey]*graph{}, sightings: map[graphKey]int{}}
	}
	return d.graphs[s]
}
