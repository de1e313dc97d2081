// Package gate is how a program under test starts. Its process begins as this executable, which waits
// until it is traced and then becomes the program. Otherwise one that crashed at once would have no stack.
//
// The package imports next to nothing, so that it is initialised, and takes over, before the others.
package gate

import (
	"errors"
	"syscall"
)

// Variable turns this executable into a gate.
const Variable = "HIPLOADER_GATE"

// The reaper gives the process a socket to the host, and then a folder that only plugins use.
const socketFd, folderFd = 3, 4

// A request is a list of strings, each after one of these bytes and before a NUL. The last is empty, and has the kind end.
const (
	argument byte = iota + 1
	variable
	end
)

// Request is what to send on the socket, to run args[0]. No string may hold a NUL. The only answer is why exec failed.
func Request(args, env []string) (request []byte) {
	for kind, list := range [][]string{argument: args, variable: env, end: {""}} {
		for _, text := range list {
			request = append(append(append(request, byte(kind)), text...), 0)
		}
	}
	return request
}

func init() {
	if _, set := syscall.Getenv(Variable); set {
		_, _ = syscall.Write(socketFd, []byte(execProgram().Error()))
		syscall.Exit(1)
	}
}

func readRequest() (args, env []string, err error) {
	var buffer [4096]byte
	var text []byte
	var lists [end + 1][]string
	for lists[end] == nil {
		n, err := syscall.Read(socketFd, buffer[:])
		if n <= 0 {
			return nil, nil, errors.Join(errors.New("the host sent no command"), err)
		}
		for _, b := range buffer[:n] {
			if b != 0 {
				text = append(text, b)
			} else {
				lists[text[0]], text = append(lists[text[0]], string(text[1:])), text[:0]
			}
		}
	}
	return lists[argument], lists[variable], nil
}

func execProgram() error {
	args, env, err := readRequest()
	if err != nil {
		return err
	}
	syscall.CloseOnExec(socketFd)
	syscall.CloseOnExec(folderFd)
	// Orphans stay in this process's tree, where they count against its limits.
	const setChildSubreaper = 36
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0); errno != 0 {
		return errno
	}
	switch err := syscall.Exec(args[0], args, env); {
	case errors.Is(err, syscall.ENOENT):
		return errors.New("the interpreter or the dynamic loader that it names is missing (in a script, a CRLF line end causes that)")
	case errors.Is(err, syscall.ENOEXEC):
		return errors.New("it is neither a program for this machine nor a script with a #! line")
	default:
		return err
	}
}
