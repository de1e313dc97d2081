// Package gate is how a program under test starts. Its process begins as this executable, which waits
// until it is traced and then becomes the program. Otherwise one that crashed at once would have no stack.
//
// The package imports little, so that it is initialised, and takes over, before most others.
package gate

import (
	"errors"
	"os"
	"syscall"

	"github.com/vmihailenco/msgpack/v5"
	"golang.org/x/sys/unix"
)

// Variable turns this executable into a gate.
const Variable = "HIPLOADER_GATE"

// The reaper gives the process a socket to the host, and then a folder that only plugins use.
const socketFd, folderFd = 3, 4

// Request is sent on the socket, as MessagePack. The only answer is why exec failed.
type Request struct{ Args, Env []string }

func init() {
	if os.Getenv(Variable) == "" {
		return
	}
	socket := os.NewFile(socketFd, "host")
	_, _ = socket.WriteString(execProgram(socket).Error())
	syscall.Exit(1)
}

func execProgram(socket *os.File) error {
	var request Request
	if err := msgpack.NewDecoder(socket).Decode(&request); err != nil {
		return err
	}
	syscall.CloseOnExec(socketFd)
	syscall.CloseOnExec(folderFd)
	// Orphans stay in this process's tree, where they count against its limits.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	switch err := syscall.Exec(request.Args[0], request.Args, request.Env); {
	case errors.Is(err, unix.ENOENT):
		return errors.New("the interpreter or the dynamic loader that it names is missing (in a script, a CRLF line end causes that)")
	case errors.Is(err, unix.ENOEXEC):
		return errors.New("it is neither a program for this machine nor a script with a #! line")
	default:
		return err
	}
}
