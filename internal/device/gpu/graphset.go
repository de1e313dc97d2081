package gpu

import "github.com/hiploader/hiploader/hip/driver"

// Once a node's kernel has been changed, a graph runs a fifth slower from then on. So a sequence of
// kernels that keeps recurring gets a dedicated graph.
const (
	shortestDedicatedGraph = 16
	timesSeenForDedicated  = 3
	maxDedicatedNodes      = 4096 // of one stream
	maxSequencesCounted    = 1024
)

// graphSet holds one stream's graphs. Streams share none, since two runs of one graph cannot overlap.
type graphSet struct {
	launched  int // launches since graphs last failed
	graphs    map[graphKey]*graph
	timesSeen map[graphKey]int
	// novelInARow counts the latest sequences in a row that had not been seen before.
	novelInARow    int
	dedicatedNodes int
}

type graphKey struct {
	length  int
	kernels uint64 // a hash of their sequence, or 0 for the graph that takes any
	turn    int    // tells apart graphs that are rewritten at the same time
}

// countSequence counts one more use of this sequence of kernels, and returns the key of its dedicated
// graph.
func (set *graphSet) countSequence(launches []driver.Launch) graphKey {
	// A collision costs only speed, since every node is rewritten anyway.
	const fnvPrime = 1099511628211
	key := graphKey{length: len(launches)}
	for i := range launches {
		key.kernels = (key.kernels ^ launches[i].Function.Handle) * fnvPrime
	}
	set.novelInARow++
	if set.graphs[key] != nil || set.timesSeen[key] > 0 {
		set.novelInARow = 0
	}
	if len(set.timesSeen) >= maxSequencesCounted {
		clear(set.timesSeen)
	}
	if set.graphs[key] == nil {
		set.timesSeen[key]++
	}
	return key
}

// keyFor chooses the graph that will run these launches.
func (set *graphSet) keyFor(launches []driver.Launch) graphKey {
	if len(launches) >= shortestDedicatedGraph {
		key := set.countSequence(launches)
		if set.graphs[key] != nil || set.timesSeen[key] >= timesSeenForDedicated && set.dedicatedNodes < maxDedicatedNodes {
			return key
		}
	}
	return graphKey{length: len(launches)}
}

func (set *graphSet) add(key graphKey, g *graph) {
	set.graphs[key] = g
	if key.kernels != 0 {
		set.dedicatedNodes += key.length
	}
}

func (d *device) graphsOf(s driver.Stream) *graphSet {
	if d.graphs[s] == nil {
		d.graphs[s] = &graphSet{graphs: map[graphKey]*graph{}, timesSeen: map[graphKey]int{}}
	}
	return d.graphs[s]
}
