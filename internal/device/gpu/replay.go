package gpu

import (
	"math/bits"

	"github.com/hiploader/hiploader/hip/driver"
)

// Launches are quicker to submit as a graph, even one alone. Rewriting a node costs a quarter of a launch, but
// adding one costs three launches, so a few graphs of fixed lengths are rewritten and reused.
const (
	longestGraph = 256
	// worthBuilding is how many launches a stream must first have had.
	worthBuilding = 256

	novelForOverlap = 16
	maxOverlapped   = 4
)

// replay runs as many of the first launches as one graph takes, which may be none.
func (d *device) replay(launches []driver.Launch) (int, error) {
	if !d.bound || d.graphVendor == nil { // only a plugin's executor makes batches
		return 0, nil
	}
	stream := launches[0].Stream
	set := d.graphsOf(stream)
	if set.launched++; set.launched < worthBuilding {
		return 0, nil
	}
	if set.novelInARow >= novelForOverlap && plainLaunches(launches, 2*longestGraph) == 2*longestGraph {
		return d.replayOverlapped(set, launches)
	}
	length := plainLaunches(launches, longestGraph)
	if length == 0 {
		return 0, nil
	}
	if length > shortestDedicatedGraph { // each shorter length has its own graph
		length = 1 << (bits.Len(uint(length)) - 1)
	}
	launches = launches[:length]
	key := set.keyFor(launches)
	built := set.graphs[key] != nil
	g, err := d.graphFor(set, key, launches)
	// Rewritten before its first run, a graph would stay a fifth slower.
	if err == nil && built {
		err = d.rewrite(g, launches)
	}
	if err != nil {
		return set.giveUp(0)
	}
	return len(launches), d.doReusing(d.calls.LaunchGraph, g.exec, uintptr(stream))
}

// plainLaunches counts the first launches that a graph can take, up to limit.
func plainLaunches(launches []driver.Launch, limit int) int {
	count := 0
	for count < min(len(launches), limit) && !launches[count].Cooperative {
		count++
	}
	return count
}

// giveUp stops using graphs for a while, after a kernel that a graph would not take. Launched directly,
// that kernel runs or gives the real error.
func (set *graphSet) giveUp(done int) (int, error) {
	set.launched = 0
	return done, nil
}

// replayOverlapped is for kernels that come in no repeating order. Changing a graph's kernels makes
// launching it as slow as rewriting it, so a second thread rewrites the next graphs while this one
// launches.
func (d *device) replayOverlapped(set *graphSet, launches []driver.Launch) (done int, err error) {
	var graphs []*graph
	batch := func(turn int) []driver.Launch { return launches[turn*longestGraph:][:longestGraph] }
	set.countSequence(batch(0)) // a pattern may return
	for turn := range plainLaunches(launches, maxOverlapped*longestGraph) / longestGraph {
		g, err := d.graphFor(set, graphKey{length: longestGraph, turn: turn}, batch(turn))
		if err != nil {
			return set.giveUp(0)
		}
		graphs = append(graphs, g)
	}

	rewritten := make(chan struct{}, len(graphs))
	go func() {
		defer close(rewritten)
		helper := &device{state: d.state}
		// The caller keeps the device open. After an error the channel closes early, which tells the caller.
		_ = helper.selected(func() error {
			for turn := 1; turn < len(graphs); turn++ {
				if err := helper.rewrite(graphs[turn], batch(turn)); err != nil {
					return err
				}
				rewritten <- struct{}{}
			}
			return nil
		})
	}()
	defer func() {
		for range rewritten { // the helper reads launches, which are the caller's
		}
	}()

	ready := d.rewrite(graphs[0], batch(0)) == nil
	for turn, g := range graphs {
		if turn > 0 {
			_, ready = <-rewritten
		}
		if !ready {
			return set.giveUp(done)
		}
		if err := d.doReusing(d.calls.LaunchGraph, g.exec, uintptr(launches[0].Stream)); err != nil {
			return done, err
		}
		done += longestGraph
	}
	return done, nil
}
