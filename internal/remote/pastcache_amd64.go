package remote

// copyPastCache copies to page-aligned memory with stores that bypass the cache.
// A GPU reads lines that several cores still hold at half the speed.
func copyPastCache(dst, src []byte) {
	const lineBytes = 64
	whole := len(src) / lineBytes * lineBytes
	copy(dst[whole:len(src)], src[whole:])
	if whole > 0 {
		streamLines(&dst[0], &src[0], whole/lineBytes)
	}
}

//go:noescape
func streamLines(dst, src *byte, lines int)
