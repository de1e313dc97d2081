package conformance

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
)

func requireOnlyReset(t *testing.T, err error) {
	t.Helper()
	require.ErrorIs(t, err, hip.ErrReset)
	require.NotErrorAs(t, err, new(*hip.Fault))
}

// These tests are of faults that end the process, which those that a kernel catches do not.

func TestInCheckedModeAFaultGoesToTheStreamThatLaunchedIt(t *testing.T) {
	dev := isolated(t, host.Config{Checked: true, Sanitize: hip.SanitizeOff})
	poke, innocent := kernel(t, load(t, dev, basics), "poke"), newStream(t, dev)
	type guilty struct {
		stream *hip.Stream
		event  *hip.Event
		x      *hip.Buffer[uint32]
	}
	for name, c := range map[string]struct {
		first *hip.Stream
		then  func(context.Context, guilty) error
	}{
		"wait":     {innocent, func(ctx context.Context, g guilty) error { return g.stream.Wait(ctx) }},
		"download": {dev.DefaultStream(), func(ctx context.Context, g guilty) error { return g.x.On(g.stream).DownloadTo(ctx, []uint32{0}) }},
		"event":    {innocent, func(ctx context.Context, g guilty) error { return g.event.Wait(ctx) }},
		"close":    {dev.DefaultStream(), func(ctx context.Context, g guilty) error { return g.stream.Close(ctx) }},
		"device":   {dev.DefaultStream(), func(ctx context.Context, _ guilty) error { return dev.Wait(ctx) }},
	} {
		t.Run(name, func(t *testing.T) {
			g := guilty{newStream(t, dev), must(dev.NewEvent())(t), upload(t, dev, []uint32{0})}
			require.NoError(t, g.event.Record(g.stream))
			require.NoError(t, poke.Launch(one.On(g.stream), g.x, int64(1), uint32(1)))
			requireOnlyReset(t, c.first.Wait(t.Context()))

			require.Equal(t, []string{"poke"}, requireFault(t, c.then(t.Context(), g), hip.OutOfBounds).Launches)
			require.NoError(t, dev.Wait(t.Context()))
			requireWorks(t, dev, poke)
		})
	}
}

func TestAnotherGoroutinesLoadDoesNotTakeAFault(t *testing.T) {
	dev := isolated(t, host.Config{Checked: true, Sanitize: hip.SanitizeOff, Backend: hip.CPU})
	code := must(dev.Compile(t.Context(), hip.Program{Source: basics}))(t)
	poke, stream := kernel(t, must(dev.Load(t.Context(), code))(t), "poke"), newStream(t, dev)
	require.NoError(t, poke.Launch(one.On(stream), nil, int64(0), uint32(1)))
	var err error
	for err == nil {
		_, err = dev.Load(t.Context(), code)
	}
	requireOnlyReset(t, err)
	require.Equal(t, []string{"poke"}, requireFault(t, stream.Wait(t.Context()), hip.OutOfBounds).Launches)
}
