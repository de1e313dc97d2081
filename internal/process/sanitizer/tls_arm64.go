package sanitizer

// stopLeakRecursion has nothing to do: this processor's code does not call __tls_get_addr.
func stopLeakRecursion() {}
