package cacheline

const lineBytes = 64

func copyPast(dst, src []byte) {
	whole := len(src) / lineBytes * lineBytes
	copy(dst[whole:len(src)], src[whole:])
	if whole > 0 {
		streamLines(&dst[0], &src[0], whole/lineBytes)
	}
}

//go:noescape
func streamLines(dst, src *byte, lines int)

//go:noescape
func offer(memory []byte)

//go:noescape
func claim(memory []byte)
