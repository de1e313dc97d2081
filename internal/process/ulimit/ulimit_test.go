package ulimit

import (
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
)

func TestOnlyOurOwnFailuresAreBlamedOnALimit(t *testing.T) {
	noThread := &driver.Fault{Kind: driver.Crash, Message: "aborted", Output: "fakecgo: pthread_create failed: 11\n"}
	for _, c := range []struct {
		resource int
		value    uint64
		err      error
		want     string
	}{
		{unix.RLIMIT_AS, 1 << 45, &driver.Fault{Kind: driver.Crash, Message: "Go fatal error: out of memory"}, "`ulimit -v` is 34359738368"},
		{unix.RLIMIT_AS, 1 << 45, &driver.Fault{Kind: driver.Crash, Message: "failed assertion `out of memory`"}, ""},
		{unix.RLIMIT_AS, 1 << 45, os.ErrNotExist, ""},
		{unix.RLIMIT_NOFILE, 100, unix.EMFILE, "`ulimit -n` is 100"},
		{unix.RLIMIT_NPROC, 1000, noThread, "`ulimit -u` is 1000"},
		{unix.RLIMIT_STACK, 256 << 10, &driver.Fault{Kind: driver.Crash, Message: "stack overflow"}, "`ulimit -s` is 256"},
		{unix.RLIMIT_STACK, 256 << 10, &driver.Fault{Kind: driver.Crash, Message: "stack overflow in f (a.c:1)"}, ""},
	} {
		var old unix.Rlimit
		require.NoError(t, unix.Getrlimit(c.resource, &old))
		require.NoError(t, unix.Setrlimit(c.resource, &unix.Rlimit{Cur: c.value, Max: old.Max}))
		got := Explain(c.err)
		require.NoError(t, unix.Setrlimit(c.resource, &old))
		if c.want == "" {
			assert.NoError(t, got)
		} else {
			assert.ErrorContains(t, got, c.want)
			assert.False(t, errors.As(got, new(*driver.Fault)), got)
		}
	}
}
