// Package hiploader holds this module's own source. The module is not published,
// so `loader new --go` copies it into each plugin module that it writes.
//
// The API is in packages host, hip and shared.
package hiploader

import "embed"

// Source is what is needed to build the packages host, hip and shared, and no test.
// A pattern cannot exclude, so these spell out the names that do not end in "_test.go".
//
//go:embed LICENSE go.mod go.sum host/host.go host/plugintest/plugintest.go
//go:embed [his]*/*[^t].go [his]*/*[^s]t.go
//go:embed [his]*/*/*[^t].go [his]*/*/*[^s]t.go [his]*/*/*[^t]est.go
//go:embed internal/*/*/*[^t].go internal/*/*/*[^s]t.go internal/*/*/*[^e]st.go internal/*/*/*[^t]est.go internal/*/*/*.s
//go:embed internal/*/*/*pb/*.go internal/compile/*/[lmr]*/*[^t].go internal/compile/*/[lmr]*/*[^s]t.go
//go:embed internal/device/[cn]*/[mr]*/*[^t].go internal/device/[cn]*/[mr]*/*[^s]t.go internal/device/*/*.ptx internal/compile/ptxcheck/runtime
//go:embed all:internal/compile/headers/include internal/compile/headers/nvidia internal/compile/rtc/include internal/compile/vendorcc/shim
var Source embed.FS
