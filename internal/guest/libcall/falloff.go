package libcall

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/ebitengine/purego"

	"github.com/hiploader/hiploader/internal/compile/falloff"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// catchMissingReturn sets the hook of a library that was built here. The function will return to just after caller.
func (c *call) catchMissingReturn(caller uintptr) {
	if hook, err := c.library.Symbol(falloff.HookVariable); err == nil {
		*dl.Pointer[falloff.Hook](hook) = falloff.Hook{Caller: caller, Report: handleUnlessForked, Context: fallOffHandler()}
	}
}

// fallOffHandler ends the call if the result is needed, as a C++ compiler may have put a trap or nothing after the hook.
var fallOffHandler = sync.OnceValue(func() uintptr {
	return purego.NewCallback(func(end *falloff.End) {
		c, name, advice := latest.Load(), dl.GoString(end.Function), surviveAdvice
		isMangled := strings.HasPrefix(c.symbol, "_Z") && strings.Contains(c.symbol, fmt.Sprint(len(name), name))
		if name != c.Symbol && !isMangled {
			if advice = "its caller uses the result"; end.Used == 0 || !c.NeedsResult {
				return // it was only inlined in the function, or nothing depends on it
			}
		}
		c.fellOff.Store(new(fmt.Errorf("%s reached its end without returning a value (%s): %s", name, filepath.Base(dl.GoString(end.Place)), advice)))
		if c.NeedsResult && c.end(Result{Value: new("")}, c.close) {
			parkThread()
		}
	})
})
