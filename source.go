// Package hiploader holds this module's own source. The module is not published,
// so `loader new --go` copies it into each plugin module that it writes.
//
// The API is in packages host, hip and shared.
package hiploader

import "embed"

// Source is all that is needed to build the packages host, hip and shared.
//
//go:embed LICENSE go.mod go.sum hip host internal shared
var Source embed.FS
