package dl

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// Args are the integer arguments of a C function. Those past its last hold anything, as does the upper
// half of one that has 32 bits.
type Args [12]uintptr

// Call is a call of a C function that a [Hook] has intercepted.
type Call struct {
	Args
	function uintptr
}

// Forward makes the call, and returns its result.
func (c *Call) Forward() uintptr {
	result, _, _ := purego.SyscallN(c.function, c.Args[:]...)
	return result
}

// Hook takes the place of a C function, on the thread that calls it.
type Hook func(*Call) uintptr

// A stub is 8 bytes of assembly that jump to its hook. A forked child, which has Go's runtime but none of
// its threads, jumps to the original function instead.
const (
	maxStubs  = 128
	stubBytes = 8
)

// These are for the assembly.
var (
	firstStub, hookedPID     uintptr //nolint:unused // read in assembly
	stubHooks, stubOriginals [maxStubs]uintptr

	stubsMu sync.Mutex
	stubs   int
)

// Hooked returns what takes the place of a function, or the function itself if nothing does.
func Hooked(function uintptr) uintptr {
	stubsMu.Lock()
	defer stubsMu.Unlock()
	if i := slices.Index(stubOriginals[:stubs], function); i >= 0 {
		return firstStub + uintptr(i*stubBytes)
	}
	return function
}

// original undoes Hooked, so that Go's own look-ups find no hook.
func original(function uintptr) uintptr {
	if offset := function - firstStub; offset < maxStubs*stubBytes {
		return stubOriginals[offset/stubBytes]
	}
	return function
}

// Interpose does what LD_PRELOAD would, for a library that is already open: from now on, dlsym and the dynamic
// linker find the hooks in place of the library's functions of those names. Unlike LD_PRELOAD it needs no
// compiled code, and also covers dlsym on the library's own handle. Names that the library lacks are passed over.
// A library that calls these functions itself must have been opened with [Now].
func (l *Library) Interpose(hooks map[string]Hook) error {
	object := l.LinkMap()
	file, err := elf.Open(object.Path())
	if err != nil {
		return err
	}
	defer file.Close()
	symbols, err := file.DynamicSymbols()
	if err != nil {
		return err
	}
	start := object.Tags()[elf.DT_SYMTAB]
	table := Bytes(start, (len(symbols)+1)*elf.Sym64Size) // debug/elf leaves out the first, which is blank
	return whileWritable(table, protectionAt(file, uint64(start-object.Base)), func() error {
		for i, symbol := range symbols {
			if hook := hooks[symbol.Name]; hook != nil && symbol.Section != elf.SHN_UNDEF && elf.ST_TYPE(symbol.Info) == elf.STT_FUNC {
				stub, err := newStub(object.Base+uintptr(symbol.Value), hook)
				if err != nil {
					return err
				}
				Pointer[elf.Sym64](start + uintptr(i+1)*elf.Sym64Size).Value = uint64(stub - object.Base)
			}
		}
		return nil
	})
}

func newStub(function uintptr, hook Hook) (uintptr, error) {
	stubsMu.Lock()
	defer stubsMu.Unlock()
	if stubs == maxStubs {
		return 0, fmt.Errorf("a process can have only %d hooks", maxStubs)
	}
	hookedPID, stubOriginals[stubs] = uintptr(os.Getpid()), function
	stubHooks[stubs] = purego.NewCallback(func(a, b, c, d, e, f, g, h, i, j, k, l uintptr) uintptr {
		return hook(&Call{Args{a, b, c, d, e, f, g, h, i, j, k, l}, function})
	})
	stubs++
	return firstStub + uintptr((stubs-1)*stubBytes), nil
}

func protectionAt(file *elf.File, address uint64) (protection int) {
	for _, segment := range file.Progs {
		if segment.Type != elf.PT_LOAD || address-segment.Vaddr >= segment.Memsz {
			continue
		}
		for flag, bit := range map[elf.ProgFlag]int{elf.PF_R: unix.PROT_READ, elf.PF_W: unix.PROT_WRITE, elf.PF_X: unix.PROT_EXEC} {
			if segment.Flags&flag != 0 {
				protection |= bit
			}
		}
	}
	return protection
}

func whileWritable(memory []byte, protection int, write func() error) error {
	lead := Address(memory) % uintptr(os.Getpagesize())
	pages := Bytes(Address(memory)-lead, len(memory)+int(lead))
	if err := unix.Mprotect(pages, protection|unix.PROT_WRITE); err != nil {
		return os.NewSyscallError("mprotect", err)
	}
	return errors.Join(write(), os.NewSyscallError("mprotect", unix.Mprotect(pages, protection)))
}
