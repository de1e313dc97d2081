package sandbox

import (
	"maps"
	"slices"
	"sync"
	"unsafe"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// forbiddenCalls reach other processes, outlive the plugin, change a file in
// ways that Landlock does not see, or open up parts of the kernel that no
// library needs.
var forbiddenCalls = []string{
	"process_vm_readv", "process_vm_writev", "pidfd_getfd", "process_madvise",
	"shmget", "shmat", "shmctl", "semget", "semop", "semtimedop", "semctl", "msgget", "msgsnd", "msgrcv", "msgctl",
	"mq_open", "mq_unlink", "add_key", "request_key", "keyctl",
	"chown", "fchown", "lchown", "fchownat", "utime", "utimes", "futimesat",
	"setxattr", "lsetxattr", "fsetxattr", "removexattr", "lremovexattr", "fremovexattr",
	"unshare", "setns", "mount", "umount2", "pivot_root", "bpf", "perf_event_open", "syslog", "uselib",
}

// absentCalls would get round the filter. Their users fall back to older calls.
var absentCalls = []string{"io_uring_setup", "pidfd_send_signal", "clone3", "openat2"}

// lastKnownCall is the newest call that these lists have been checked
// against. Later ones, such as fchmodat2 and setxattrat, appear absent.
const lastKnownCall = unix.SYS_CACHESTAT

// architecture is nil on a processor that the filter library does not know.
var architecture, _ = arch.GetInfo("")

// installFilter filters the calling thread's system calls. The listener is nil
// if the kernel gives none, as under a container runtime that holds its own.
func installFilter(net, trace bool, abi int) (calls *listener, filtered bool) {
	if architecture == nil {
		return nil, false
	}
	if abi > 0 && canBroker() { // a kernel with Landlock has all that the broker needs
		program := brokeredFilters[net]()
		for _, flags := range []uintptr{unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, 0} {
			if fd, ok := loadFilter(program, flags|unix.SECCOMP_FILTER_FLAG_NEW_LISTENER); ok {
				return newListener(fd), true
			}
		}
	}
	_, ok := loadFilter(assemble(filterGroups(net, trace, abi, false)), 0)
	return nil, ok
}

// brokeredFilters, by whether the network is allowed, saves assembling one for every start.
var brokeredFilters = map[bool]func() []bpf.RawInstruction{
	false: sync.OnceValue(func() []bpf.RawInstruction { return assemble(filterGroups(false, false, landlockVersion(), true)) }),
	true:  sync.OnceValue(func() []bpf.RawInstruction { return assemble(filterGroups(true, false, landlockVersion(), true)) }),
}

func filterGroups(net, trace bool, abi int, brokered bool) []seccomp.SyscallGroup {
	const forbid, absent = seccomp.ActionErrno, seccomp.ActionErrno | seccomp.Action(unix.ENOSYS)
	ask := seccomp.ActionErrno | seccomp.Action(unix.EACCES) // with no broker to ask
	if brokered {
		ask = seccomp.ActionUserNotify
	}
	groups := []seccomp.SyscallGroup{
		always(forbid, forbiddenCalls...),
		always(absent, absentCalls...),
		when(forbid, "clone", 0, seccomp.BitsSet, unix.CLONE_NEWUSER),
		when(forbid, "seccomp", 1, seccomp.BitsSet, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER), // it could answer in place of a dead broker
		when(forbid, "prlimit64", 0, seccomp.NotEqual, 0),
		always(ask, slices.Collect(maps.Keys(attributeCalls))...),
	}
	if brokered {
		groups = append(groups, always(ask, "ptrace"))
	} else if !trace || abi == 0 {
		groups = append(groups, always(forbid, "ptrace"))
	}
	if abi < abiTruncate {
		groups = append(groups, always(forbid, "truncate"))
	}
	if brokered {
		groups = append(groups, always(ask, signalCalls...),
			when(ask, "prctl", 0, seccomp.Equal, unix.PR_SET_DUMPABLE), when(ask, "prctl", 0, seccomp.Equal, lendOption))
		var others []string
		for name, at := range fileCalls {
			if _, exists := architecture.SyscallNames[name]; exists && at.value != none {
				// O_PATH reads nothing, and Confine needs it before the broker runs.
				groups = append(groups, when(ask, name, uint32(at.value), seccomp.BitsNotSet, unix.O_PATH))
			} else {
				others = append(others, name)
			}
		}
		groups = append(groups, always(ask, others...))
	}
	if !net { // Unix stream sockets remain, for gRPC, but cannot connect
		groups = append(groups,
			always(ask, "connect"),
			when(ask, "socket", 0, seccomp.NotEqual, unix.AF_UNIX),
			when(ask, "socket", 1, seccomp.BitsSet, unix.SOCK_DGRAM),
			when(ask, "socketpair", 1, seccomp.BitsSet, unix.SOCK_DGRAM))
	}
	return groups
}

// always leaves out the calls that this architecture does not have.
func always(action seccomp.Action, names ...string) seccomp.SyscallGroup {
	return seccomp.SyscallGroup{Action: action, Names: slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, exists := architecture.SyscallNames[name]
		return !exists
	})}
}

func when(action seccomp.Action, name string, argument uint32, is seccomp.Operation, value uint64) seccomp.SyscallGroup {
	return seccomp.SyscallGroup{Action: action, NamesWithCondtions: []seccomp.NameWithConditions{{
		Name: name, Conditions: seccomp.ArgumentConditions{{Argument: argument, Operation: is, Value: value}},
	}}}
}

// assemble returns nil, which the kernel refuses, for a malformed group.
func assemble(groups []seccomp.SyscallGroup) []bpf.RawInstruction {
	// The library lets the calls of another architecture, such as i386, through.
	const numberOffset, architectureOffset = 0, 4
	program := []bpf.Instruction{
		bpf.LoadAbsolute{Off: architectureOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: uint32(architecture.ID), SkipTrue: 2},
		bpf.LoadAbsolute{Off: numberOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpLessOrEqual, Val: lastKnownCall, SkipTrue: 1},
		bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
	}
	// After it has tested an argument, the library goes on to compare that with
	// call numbers. So each group is a program, whose default leads to the next.
	for _, group := range groups {
		policy := seccomp.Policy{DefaultAction: seccomp.ActionAllow, Syscalls: []seccomp.SyscallGroup{group}}
		part, err := policy.Assemble()
		if err != nil {
			return nil
		}
		program = append(program, part[:len(part)-1]...)
	}
	raw, _ := bpf.Assemble(append(program, bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}))
	return raw
}

// loadFilter is not the library's, which drops the listener's descriptor.
func loadFilter(program []bpf.RawInstruction, flags uintptr) (fd int, ok bool) {
	header := unix.SockFprog{
		Len:    uint16(len(program)),
		Filter: (*unix.SockFilter)(unsafe.Pointer(unsafe.SliceData(program))),
	}
	// By default some kernels slow down every filtered process against Spectre.
	flags |= unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	result, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&header)))
	return int(result), errno == 0
}
