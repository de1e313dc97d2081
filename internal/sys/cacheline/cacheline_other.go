//go:build !amd64

package cacheline

func CopyNonTemporal(dst, src []byte) { copy(dst, src) }
func Demote([]byte)                   {}
func PrefetchForWrite([]byte)         {}
