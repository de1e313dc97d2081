package conformance

import (
	"context"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
)

// A plugin that has stopped stands for any driver call that never returns.
func TestAFrozenPluginHoldsNoCallPastItsDeadline(t *testing.T) {
	calls := map[string]func(context.Context, *hip.Device, *hip.Stream, *hip.Code) error{
		"wait": func(ctx context.Context, _ *hip.Device, s *hip.Stream, _ *hip.Code) error { return s.Wait(ctx) },
		"poll": func(ctx context.Context, _ *hip.Device, s *hip.Stream, _ *hip.Code) (err error) {
			for done := false; !done && err == nil; {
				done, err = s.Done(ctx)
			}
			return err
		},
		"load": func(ctx context.Context, dev *hip.Device, _ *hip.Stream, code *hip.Code) error {
			_, err := dev.Load(ctx, code)
			return err
		},
	}
	for _, checked := range []bool{false, true} {
		for name, call := range calls {
			t.Run(name, func(t *testing.T) {
				process := must(host.OpenProcess(t.Context(), host.Config{Backend: hip.CPU, Checked: checked}))(t)
				dev, values := process.Device, make([]byte, 64<<10)
				code := must(dev.Compile(t.Context(), hip.Program{Source: basics}))(t)
				x, stream := upload(t, dev, values), must(dev.NewStream())(t)
				require.NoError(t, syscall.Kill(process.Pid(), syscall.SIGSTOP))
				require.NoError(t, x.On(stream).Fill(0))

				// Others, who have no deadline, fill the queue and are stuck in a load.
				others := make(chan error, 2)
				go func() { others <- calls["load"](context.Background(), dev, nil, code) }()
				go func() {
					var err error
					for err == nil {
						err = x.Upload(context.Background(), values)
					}
					others <- err
				}()
				time.Sleep(200 * time.Millisecond)

				ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
				defer cancel()
				require.ErrorIs(t, call(ctx, dev, stream, code), context.DeadlineExceeded)
				require.NoError(t, dev.Close())
				<-others
				<-others
			})
		}
	}
}
