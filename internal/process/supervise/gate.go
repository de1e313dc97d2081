package supervise

import (
	"errors"
	"os"
	"syscall"

	"github.com/vmihailenco/msgpack/v5"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/process/reaper"
)

// A Program's process starts as this executable, which waits until it is traced and then becomes
// the program. Otherwise one that crashed at once would have no stack.
const (
	self         = "/proc/self/exe"
	gateVariable = "HIPLOADER_GATE"
)

// execRequest is sent on the CommandSocket. The only answer is why exec failed.
type execRequest struct{ Args, Env []string }

func init() {
	if os.Getenv(gateVariable) == "" {
		return
	}
	socket := os.NewFile(CommandSocket, "host")
	_, _ = socket.WriteString(execProgram(socket).Error())
	syscall.Exit(1)
}

func execProgram(socket *os.File) error {
	var request execRequest
	if err := msgpack.NewDecoder(socket).Decode(&request); err != nil {
		return err
	}
	syscall.CloseOnExec(CommandSocket)
	syscall.CloseOnExec(reaper.SocketFolderFd(1))
	// Orphans stay in this process's tree, where they count against its limits.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	switch err := syscall.Exec(request.Args[0], request.Args, request.Env); {
	case errors.Is(err, unix.ENOENT):
		return errors.New("the interpreter or the dynamic loader that it names is missing")
	case errors.Is(err, unix.ENOEXEC):
		return errors.New("it is neither a program for this machine nor a script that starts with #!")
	default:
		return err
	}
}
