// Package cacheline steers memory between the processor's caches. That changes
// only how fast it is reached, so other processors than x86-64 go without.
package cacheline

// CopyPast copies to page-aligned memory with stores that bypass the cache.
func CopyPast(dst, src []byte) { copyPast(dst, src) }

// Offer moves memory out of this core's own cache, to where other cores reach it sooner.
func Offer(memory []byte) { offer(memory) }

// Claim fetches memory that this core is about to write.
func Claim(memory []byte) { claim(memory) }
