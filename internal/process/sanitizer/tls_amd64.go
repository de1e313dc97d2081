package sanitizer

import "github.com/hiploader/hiploader/internal/sys/dl"

// staticTLSAddress is __tls_get_addr for an object that the process started with. It is a C function, in assembly.
var staticTLSAddress uintptr

// stopLeakRecursion keeps GCC's LeakSanitizer from overflowing the stack under glibc 2.39. Once a library with
// thread-local variables has been opened, __tls_get_addr calls free, and the sanitizer's free calls __tls_get_addr.
func stopLeakRecursion() {
	if runtime, err := dl.Hold("liblsan.so.0"); err == nil {
		runtime.LinkMap().Rebind(staticTLSAddress, "__tls_get_addr")
	}
}
