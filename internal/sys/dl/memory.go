package dl

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// Pointer converts an address outside the Go heap to a pointer.
func Pointer[T any](address uintptr) *T {
	return *(**T)(unsafe.Pointer(&address))
}

// Bytes returns the n bytes at an address outside the Go heap, without copying them.
func Bytes(address uintptr, n int) []byte {
	return unsafe.Slice(Pointer[byte](address), n)
}

// Address returns the address of memory outside the Go heap.
func Address(memory []byte) uintptr {
	return uintptr(unsafe.Pointer(unsafe.SliceData(memory)))
}

// GoString copies a C string. Null gives "".
func GoString(address uintptr) string {
	return unix.BytePtrToString(Pointer[byte](address))
}

// CString copies s and ends it with a NUL.
func CString(s string) *byte {
	return &append([]byte(s), 0)[0]
}
