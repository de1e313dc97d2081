package cpucc

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"sync"
)

// sources decide what code a compile gives, as much as the C++ compiler does.
//
//go:embed build.go flags.go linked.go manifest.go options.go passes.go program.go library.go rewrite/*.go
var sources embed.FS

// revision keeps the cache from serving what another release of this package built.
var revision = sync.OnceValue(func() string {
	hash := sha256.New()
	_ = fs.WalkDir(sources, ".", func(name string, _ fs.DirEntry, _ error) error {
		text, _ := sources.ReadFile(name) // fails only for a folder
		hash.Write(text)
		return nil
	})
	return hex.EncodeToString(hash.Sum(nil)[:8])
})
