package conformance

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
)

const printing = `
extern "C" __global__ void say(int from, int count, unsigned* x) {
  for (int i = from; i < from + count; i++) printf("line %d\n", i);
  *x = 1;
}`

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) take() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer b.text.Reset()
	return b.text.String()
}

func TestPrintfHasArrivedWhenAWaitReturns(t *testing.T) {
	for _, checked := range []bool{false, true} {
		var output lockedBuffer
		dev := isolated(t, host.Config{Checked: checked, Output: &output})
		say, poke := kernel(t, load(t, dev, printing), "say"), kernel(t, load(t, dev, basics), "poke")
		for range 2 { // the second time, in the process that took over
			x, event := upload(t, dev, []uint32{0}), must(dev.NewEvent())(t)
			for i, wait := range []func(context.Context) error{
				dev.Wait,
				event.Wait,
				func(ctx context.Context) error { return x.DownloadTo(ctx, []uint32{0}) },
			} {
				require.NoError(t, say.Launch(one, int32(i), int32(1), x))
				require.NoError(t, event.Record(nil))
				require.NoError(t, wait(t.Context()))
				require.Equal(t, fmt.Sprintf("line %d\n", i), output.take())
			}

			const lines = 12_000 // more than a pipe holds, and less than a GPU's buffer
			require.NoError(t, say.Launch(one, int32(0), int32(lines), x))
			require.NoError(t, dev.Wait(t.Context()))
			require.Equal(t, lines, strings.Count(output.take(), "\n"))
			_ = crash(t, dev, poke)
			require.Empty(t, output.take())
		}
	}
}

func TestAWriterThatBlocksDelaysNoDeadline(t *testing.T) {
	unread, output := io.Pipe()
	dev := isolated(t, host.Config{Backend: hip.CPU, Output: output})
	defer unread.Close()
	say, x := kernel(t, load(t, dev, printing), "say"), upload(t, dev, []uint32{0})
	require.NoError(t, say.Launch(one, int32(0), int32(1e6), x))
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_ = requireFault(t, dev.Wait(ctx), hip.Timeout)
}

// The test runs itself again, since C's standard output cannot be captured from Go.
func TestPrintfGoesToStandardOutput(t *testing.T) {
	const child = "CONFORMANCE_PRINTS"
	if os.Getenv(child) != "" {
		each(t, func(t *testing.T, dev *hip.Device) {
			fmt.Println("before")
			require.NoError(t, kernel(t, load(t, dev, printing), "say").Launch(one, int32(7), int32(1), upload(t, dev, []uint32{0})))
			require.NoError(t, dev.Wait(t.Context()))
			fmt.Println("after")
		})
		return
	}
	again := exec.CommandContext(t.Context(), must(os.Executable())(t), "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), child+"=1")
	require.Contains(t, string(must(again.Output())(t)), strings.Repeat("before\nline 7\nafter\n", len(placements)))
}
