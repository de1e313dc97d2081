// Package cacheline gives the processor hints about its caches. They change only
// speed, so on processors other than x86-64 they do nothing.
package cacheline

const lineBytes = 64

// CopyNonTemporal copies to page-aligned memory with stores that bypass the cache.
func CopyNonTemporal(dst, src []byte) {
	whole := len(src) / lineBytes * lineBytes
	copy(dst[whole:len(src)], src[whole:])
	if whole > 0 {
		streamLines(&dst[0], &src[0], whole/lineBytes)
	}
}

//go:noescape
func streamLines(dst, src *byte, lines int)

// Demote moves memory from this core's cache to the shared one, where other cores read it sooner.
//
//go:noescape
func Demote(memory []byte)

// PrefetchForWrite fetches memory that this core is about to write.
//
//go:noescape
func PrefetchForWrite(memory []byte)
