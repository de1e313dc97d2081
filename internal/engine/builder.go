package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/compile"
)

// builder is what one check's work is prepared with.
type builder struct {
	plan    *Plan
	check   *Check
	on      *station
	options []string

	phase    report.Phase // how far it has come
	builtFor *driver.Target
}

// compile calls build within the check's time limit for compiling.
func (b *builder) compile(ctx context.Context, build func(context.Context, compile.Toolchain, driver.Target) error) error {
	b.phase = report.Start
	target, err := b.on.target()
	if err != nil {
		return err
	}
	if target.Backend == driver.CPU {
		// A compiler takes cores from a kernel that is being timed.
		b.on.turn.RLock()
		defer b.on.turn.RUnlock()
	}
	config := b.check.configure(b.on.config)
	ctx, cancel := context.WithTimeout(ctx, config.CompileTimeout)
	defer cancel()
	b.phase, b.builtFor = report.Compile, &target
	return build(ctx, compile.Toolchain{CacheDir: cmp.Or(config.CacheDir, compile.DefaultCacheDir())}, target)
}

// withOptions returns a check's compiler options followed by the run's.
func (b *builder) withOptions(own []string) []string { return slices.Concat(own, b.options) }
