package reaper

import (
	"net"
	"os"
	"os/signal"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/sys/procfs"
)

const (
	processName  = "plugin-reaper"
	roleVariable = "HIPLOADER_REAPER"
	controlFd    = 3

	// exitLimit ends the wait for a process that a driver will not let die.
	exitLimit = 30 * time.Second
)

func init() {
	if os.Getenv(roleVariable) == "" {
		return
	}
	if err := serve(); err != nil {
		os.Exit(1)
	}
	unix.Exit(0) // skips the hooks of os.Exit, such as the race detector's pause
}

// serve runs until the host is gone, and all its plugins after it.
func serve() error {
	control, err := unixConn(controlFd)
	if err != nil {
		return err
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	// What the host's own parent left open must not reach a plugin.
	for _, fd := range procfs.Descriptors(os.Getpid()) {
		unix.CloseOnExec(fd)
	}
	_ = os.WriteFile("/proc/self/comm", []byte(processName), 0) // only for ps
	// Plugins inherit this. Unlike 0, a limit of 1 also stops dumps to a pipe.
	_ = unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{Cur: 1, Max: 1})
	// A batch system signals all of a job's processes. The host decides.
	signal.Notify(make(chan os.Signal, 1), unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGQUIT)

	debug.SetGCPercent(200) // the heap is tiny, and would be collected every few starts

	children := newChildren()
	hostGone := make(chan struct{})
	var plugins sync.WaitGroup
	for {
		scratch, files, ok := receive(control)
		if !ok {
			break
		}
		plugins.Go(func() { children.run(scratch, files, hostGone) })
	}
	close(hostGone)
	time.AfterFunc(exitLimit, func() { os.Exit(1) })
	plugins.Wait()
	return nil
}

func receive(control *net.UnixConn) (scratch string, files []int, ok bool) {
	name, rights := make([]byte, unix.PathMax), make([]byte, unix.CmsgSpace(4*maxFiles))
	n, rightsSize, _, _, err := control.ReadMsgUnix(name, rights)
	if err != nil {
		return "", nil, false
	}
	messages, err := unix.ParseSocketControlMessage(rights[:rightsSize])
	if err != nil || len(messages) != 1 {
		return "", nil, false
	}
	files, err = unix.ParseUnixRights(&messages[0])
	return string(name[:n]), files, err == nil && len(files) >= fixedFiles
}

// unixConn takes the descriptor over.
func unixConn(fd int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(fd), "socket")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}
