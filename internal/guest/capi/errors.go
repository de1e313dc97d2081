package capi

import (
	"errors"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
)

// The values of hipError_t that the Go API never returns.
const (
	invalidPitch          driver.Code = 12
	invalidSymbol         driver.Code = 13
	invalidDirection      driver.Code = 21
	invalidDeviceFunction driver.Code = 98
	noDevice              driver.Code = 100
	unsupportedLimit      driver.Code = 215
	illegalState          driver.Code = 401
	illegalAddress        driver.Code = 700
	launchTimeout         driver.Code = 702
	destroyedHandle       driver.Code = 709
	deviceAssert          driver.Code = 710
	alreadyRegistered     driver.Code = 712
	notRegistered         driver.Code = 713
	launchFailure         driver.Code = 719
	captureUnsupported    driver.Code = 900
	captureInvalidated    driver.Code = 901
	captureMerge          driver.Code = 902
	captureUnmatched      driver.Code = 903
	captureUnjoined       driver.Code = 904
	captureIsolation      driver.Code = 905
	captureImplicit       driver.Code = 906
	capturedEvent         driver.Code = 907
	graphUpdateFailure    driver.Code = 910
)

// plainResult is returned to C unchanged, and does not become the thread's last error.
type plainResult driver.Code

func codeOf(err error) driver.Code {
	if fault, ok := errors.AsType[*hip.Fault](err); ok {
		switch fault.Kind {
		case hip.OutOfBounds, hip.Crash:
			return illegalAddress
		case hip.DeviceAssert:
			return deviceAssert
		case hip.Timeout:
			return launchTimeout
		}
		if fault.Address != nil {
			return illegalAddress
		}
		return launchFailure
	}
	if code, ok := errors.AsType[driver.Code](err); ok {
		return code
	}
	if _, ok := errors.AsType[*hip.UnavailableError](err); ok {
		return noDevice
	}
	return driver.Unknown
}

// errorState holds each thread's last error, and the sticky error of the process.
type errorState struct {
	mu sync.Mutex
	// sticky is a fault, or why there is no device. Every later call fails with it.
	sticky  error
	threads map[int]*threadErrors
}

type threadErrors struct {
	last driver.Code
	// unchecked is the first <<<>>> launch that failed since the thread last asked for its error.
	unchecked error
}

func (s *errorState) stickyError() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sticky
}

// setSticky makes err the sticky error, unless there is one already.
func (s *errorState) setSticky(err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sticky == nil {
		s.sticky = err
	}
	return s.sticky
}

// keepFault must see the error of every wait, since the device reports a fault that a kernel has caught only once.
func (s *errorState) keepFault(err error) {
	if fault, ok := errors.AsType[*hip.Fault](err); ok {
		_ = s.setSticky(fault)
	}
}

// launchError is the error of a <<<>>> launch, which has no return value to carry it.
type launchError struct{ error }

func (e launchError) Unwrap() error { return e.error }

// record makes err the calling thread's last error. As in HIP 7 and CUDA, a later success does not clear it.
func (s *errorState) record(err error) driver.Code {
	code := codeOf(err)
	if code == driver.NotReady {
		return code
	}
	s.keepFault(err)
	s.mu.Lock()
	defer s.mu.Unlock()
	id := unix.Gettid()
	thread := s.threads[id]
	if thread == nil {
		if s.threads == nil {
			s.threads = map[int]*threadErrors{}
		}
		thread = &threadErrors{}
		s.threads[id] = thread
	}
	thread.last = code
	if refusal, ok := errors.AsType[launchError](err); ok && thread.unchecked == nil {
		thread.unchecked = refusal.error
	}
	return code
}

func (s *errorState) getLastError() plainResult    { return s.lastError(true) }
func (s *errorState) peekAtLastError() plainResult { return s.lastError(false) }

func (s *errorState) lastError(reset bool) plainResult {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sticky != nil {
		return plainResult(codeOf(s.sticky))
	}
	if len(s.threads) == 0 {
		return 0
	}
	id := unix.Gettid()
	thread := s.threads[id]
	if thread == nil {
		return 0
	}
	thread.unchecked = nil
	if reset {
		delete(s.threads, id)
	}
	return plainResult(thread.last)
}

// takeUnchecked returns a failed launch that no thread checked for, and clears every thread's errors.
func (s *errorState) takeUnchecked() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer clear(s.threads)
	for _, thread := range s.threads {
		if thread.unchecked != nil {
			return thread.unchecked
		}
	}
	return nil
}

// fail records an error that the headers detected without calling in.
func fail(code int32) error { return driver.Code(code) }
