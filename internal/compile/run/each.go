package run

import (
	"cmp"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// Each compiles that many sources, on all cores. Its error is the first by
// position, so the same every time.
func Each(sources int, compile func(i int) error) error {
	failures := make([]error, sources)
	var compiles errgroup.Group
	compiles.SetLimit(runtime.GOMAXPROCS(0))
	for i := range sources {
		compiles.Go(func() error {
			failures[i] = compile(i)
			return nil
		})
	}
	_ = compiles.Wait()
	return cmp.Or(failures...)
}
