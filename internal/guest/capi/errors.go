package capi

import (
	"errors"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
)

// The codes that only C is given.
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

// answer is a result that goes to the caller as it is, and not into the last error.
type answer driver.Code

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

// ledger holds what has gone wrong, until the code or Settle asks.
type ledger struct {
	mu sync.Mutex
	// final is a fault, or why there is no device. Every later call fails with it.
	final   error
	threads map[int]*threadErrors
}

type threadErrors struct {
	last driver.Code
	// unasked is the first launch that was refused with no result to say so.
	unasked error
}

func (l *ledger) ended() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.final
}

// end makes err final, unless an earlier error is.
func (l *ledger) end(err error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.final == nil {
		l.final = err
	}
	return l.final
}

// silentRefusal is the error of a launch whose caller gets no result.
type silentRefusal struct{ error }

func (s silentRefusal) Unwrap() error { return s.error }

// record makes err the calling thread's last error. As in HIP 7 and CUDA, a later success does not clear it.
func (l *ledger) record(err error) driver.Code {
	code := codeOf(err)
	if code == driver.NotReady {
		return code
	}
	if fault, ok := errors.AsType[*hip.Fault](err); ok {
		_ = l.end(fault)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	id := unix.Gettid()
	thread := l.threads[id]
	if thread == nil {
		if l.threads == nil {
			l.threads = map[int]*threadErrors{}
		}
		thread = &threadErrors{}
		l.threads[id] = thread
	}
	thread.last = code
	if refusal, ok := errors.AsType[silentRefusal](err); ok && thread.unasked == nil {
		thread.unasked = refusal.error
	}
	return code
}

func (l *ledger) getLastError() answer    { return l.ask(true) }
func (l *ledger) peekAtLastError() answer { return l.ask(false) }

func (l *ledger) ask(forget bool) answer {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.final != nil {
		return answer(codeOf(l.final))
	}
	if len(l.threads) == 0 {
		return 0
	}
	id := unix.Gettid()
	thread := l.threads[id]
	if thread == nil {
		return 0
	}
	thread.unasked = nil
	if forget {
		delete(l.threads, id)
	}
	return answer(thread.last)
}

// takeUnasked returns a refused launch that no thread asked about, and forgets every thread's errors.
func (l *ledger) takeUnasked() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer clear(l.threads)
	for _, thread := range l.threads {
		if thread.unasked != nil {
			return thread.unasked
		}
	}
	return nil
}

// fail is an error that a header found by itself.
func fail(code int32) error { return driver.Code(code) }
