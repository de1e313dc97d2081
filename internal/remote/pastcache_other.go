//go:build !amd64

package remote

func copyPastCache(dst, src []byte) { copy(dst, src) }
