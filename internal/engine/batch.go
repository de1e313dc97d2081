package engine

import (
	"cmp"
	"slices"

	"github.com/hiploader/hiploader/host"
)

// batch is checks that can share devices and their processes. Most runs have one.
type batch struct {
	checks       []int // indexes into the plan
	config       host.Config
	launchConfig *host.Config // that of the kernels' processes; nil if there are none
}

func batches(checks []Check, base host.Config) []*batch {
	var all []*batch
	for i := range checks {
		c, config := &checks[i], base
		config.Backend, config.WarpSize = cmp.Or(c.Backend, base.Backend), cmp.Or(c.WarpSize, base.WarpSize)
		var launchConfig *host.Config
		if _, ok := c.Work.(Launch); ok {
			launchConfig = new(c.configure(config))
		}
		at := slices.IndexFunc(all, func(b *batch) bool { return b.admits(config, launchConfig) })
		if at < 0 {
			at, all = len(all), append(all, &batch{config: config})
		}
		all[at].checks = append(all[at].checks, i)
		all[at].launchConfig = cmp.Or(all[at].launchConfig, launchConfig)
	}
	return all
}

func (b *batch) admits(config host.Config, launch *host.Config) bool {
	if config.Backend != b.config.Backend || config.WarpSize != b.config.WarpSize {
		return false
	}
	own := b.launchConfig
	return own == nil || launch == nil || own.MemoryLimit == launch.MemoryLimit && slices.Equal(own.Env, launch.Env)
}
