//go:build !amd64

package cacheline

func copyPast(dst, src []byte) { copy(dst, src) }
func offer([]byte)             {}
func claim([]byte)             {}
