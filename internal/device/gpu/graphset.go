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

// notice counts a sighting of this sequence of kernels, and returns the key of its own graph.
func (set *graphSet) notice(launches []driver.Launch) graphKey {
	// A collision costs only speed, since every node is rewritten anyway.
	const fnvPrime = 1099511628211
	own := graphKey{length: len(launches)}
	for i := range launches {
		own.kernels = (own.kernels ^ launches[i].Function.Handle) * fnvPrime
	}
	set.strangers++
	if set.graphs[own] != nil || set.sightings[own] > 0 {
		set.strangers = 0
	}
	if len(set.sightings) >= maxSighted {
		clear(set.sightings)
	}
	if set.graphs[own] == nil {
		set.sightings[own]++
	}
	return own
}

// keyFor chooses the graph that will run these launches.
func (set *graphSet) keyFor(launches []driver.Launch) graphKey {
	if len(launches) >= shortestOwnGraph {
		own := set.notice(launches)
		if set.graphs[own] != nil || set.sightings[own] >= sightingsForOwn && set.ownNodes < maxOwnNodes {
			return own
		}
	}
	return graphKey{length: len(launches)}
}

func (set *graphSet) add(key graphKey, g *graph) {
	set.graphs[key] = g
	if key.kernels != 0 {
		set.ownNodes += key.length
	}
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
