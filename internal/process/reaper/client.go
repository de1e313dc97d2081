package reaper

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/vmihailenco/msgpack/v5"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/process/sandbox"
	"github.com/hiploader/hiploader/internal/sys/procfs"
)

// current is this host's reaper process. It starts with the first plugin.
var current struct {
	sync.Mutex
	process  *exec.Cmd
	control  *net.UnixConn
	children sync.Map // of *Child, from Prepare to Release
}

// Child is the host's handle on a process that the reaper runs: Prepare, Start, AwaitEnd, Release.
type Child struct {
	// Scratch is a new private folder, which the reaper removes.
	Scratch string

	Pid         int
	Protections []string

	reaper  *exec.Cmd
	channel *net.UnixConn
	replies *msgpack.Decoder
}

// Prepare hands a plugin's descriptors to the reaper and makes its folder. The
// reaper learns the name first, so that the folder cannot be orphaned.
func Prepare(refusals, stdout, stderr int, files []*os.File) (*Child, error) {
	if fixedFiles+len(files) > maxFiles {
		return nil, fmt.Errorf("a plugin can be given at most %d files", maxFiles-fixedFiles)
	}
	scratch, err := filepath.Abs(filepath.Join(os.TempDir(), sandbox.ScratchPrefix+rand.Text()[:12]))
	if err != nil {
		return nil, err
	}
	channel, far, err := socketPair(unix.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	defer unix.Close(far)
	descriptors := []int{channelFile: far, refusalsFile: refusals, stdoutFile: stdout, stderrFile: stderr}
	for _, file := range files {
		descriptors = append(descriptors, int(file.Fd()))
	}
	reaper, err := sendToReaper(scratch, descriptors)
	runtime.KeepAlive(files)
	if err == nil {
		err = os.Mkdir(scratch, 0o700)
	}
	if err != nil {
		channel.Close()
		return nil, fmt.Errorf("prepare a scratch folder for the plugin: %w", err)
	}
	child := &Child{Scratch: scratch, reaper: reaper, channel: channel, replies: msgpack.NewDecoder(channel)}
	current.children.Store(child, nil)
	return child, nil
}

func sendToReaper(scratch string, descriptors []int) (reaper *exec.Cmd, err error) {
	current.Lock()
	defer current.Unlock()
	write := func() error {
		_, _, err := current.control.WriteMsgUnix([]byte(scratch), unix.UnixRights(descriptors...), nil)
		return err
	}
	if current.control != nil && write() == nil {
		return current.process, nil
	}
	stopReaper() // if there was a reaper, something has killed it
	if err := startReaper(); err != nil {
		return nil, fmt.Errorf("start the reaper: %w", err)
	}
	return current.process, write()
}

func startReaper() error {
	control, far, err := socketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return err
	}
	farFile := os.NewFile(uintptr(far), "control")
	defer farFile.Close()
	// Each plugin keeps two of the reaper's threads in system calls, and Go is
	// slow to take their processors back.
	processors := "GOMAXPROCS=" + strconv.Itoa(max(16, runtime.NumCPU()))
	// Go preempts by signal. A confined thread that sent one during garbage collection
	// would wait for the sandbox's broker, which waits for the collection: a deadlock.
	const noPreemption = "GODEBUG=asyncpreemptoff=1"
	process := &exec.Cmd{
		Path:        "/proc/self/exe",
		Args:        []string{processName},
		Env:         append(os.Environ(), roleVariable+"=1", processors, noPreemption),
		Dir:         "/",
		ExtraFiles:  []*os.File{farFile},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true}, // a kill of the host's group must miss it
	}
	if err := process.Start(); err != nil {
		control.Close()
		return err
	}
	current.process, current.control = process, control
	return nil
}

// Shutdown kills every plugin, and waits until nothing is left of them or of
// the reaper.
func Shutdown() {
	current.Lock()
	defer current.Unlock()
	stopReaper()
}

func stopReaper() {
	if current.control != nil {
		current.control.Close()
		if current.process.Wait() != nil {
			cleanUpAfter(current.process)
		}
		current.process, current.control = nil, nil
	}
}

// cleanUpAfter does the job of a reaper that was killed. The kernel has killed
// what it traced. The rest is known by the HOME and TMPDIR that it inherited.
func cleanUpAfter(reaper *exec.Cmd) {
	var scratches []string
	for key := range current.children.Range {
		if child := key.(*Child); child.reaper == reaper {
			scratches = append(scratches, child.Scratch)
		}
	}
	for found, deadline := true, time.Now().Add(time.Second); found && time.Now().Before(deadline); {
		found = false
		for _, pid := range procfs.Processes() {
			environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
			if slices.ContainsFunc(scratches, func(scratch string) bool { return bytes.Contains(environment, []byte("="+scratch+"\x00")) }) {
				found = unix.Kill(pid, unix.SIGKILL) == nil || found
			}
		}
	}
	for _, scratch := range scratches {
		removeScratch(scratch)
	}
}

// Start runs the plugin.
func (c *Child) Start(command Command) error {
	var reply started
	err := send(c.channel, command)
	if err == nil {
		err = c.replies.Decode(&reply)
	}
	switch {
	case err != nil:
		return fmt.Errorf("the reaper did not answer: %w", err)
	case reply.Unavailable != nil:
		return reply.Unavailable
	case reply.Error != "":
		return errors.New(reply.Error)
	}
	c.Pid, c.Protections = reply.Pid, reply.Protections
	return nil
}

// Inspect kills the plugin after reading its stack, which its End then holds.
func (c *Child) Inspect() { _, _ = c.channel.Write([]byte{inspect}) } // fails if it has ended

// Kill kills the plugin without waiting.
func (c *Child) Kill() { _ = c.channel.CloseWrite() } // fails if it has ended

// Abandon kills the plugin, and gives the reaper one more second to answer.
func (c *Child) Abandon() {
	c.Kill()
	_ = c.channel.SetReadDeadline(time.Now().Add(time.Second)) // fails if it has been released
}

// AwaitEnd blocks until the plugin has ended, and says how. It fails if the reaper died.
func (c *Child) AwaitEnd() (end End, err error) {
	if err = c.replies.Decode(&end); err != nil && c.Pid > 0 {
		_ = unix.Kill(-c.Pid, unix.SIGKILL)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, unix.ECONNRESET) {
		dropReaper(c.reaper)
	}
	return end, err
}

// dropReaper drops a reaper that is dying. Its control socket may close later than
// a plugin's channel, and would take one more packet meanwhile.
func dropReaper(reaper *exec.Cmd) {
	current.Lock()
	defer current.Unlock()
	if current.process == reaper {
		stopReaper()
	}
}

// Release kills the plugin, and blocks until nothing is left of it.
func (c *Child) Release() {
	c.Kill()
	_, _ = io.Copy(io.Discard, c.channel)
	c.channel.Close()
	removeScratch(c.Scratch) // in case the reaper has died
	current.children.Delete(c)
}

func socketPair(kind int) (near *net.UnixConn, far int, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, 0, err
	}
	if near, err = unixConn(pair[0]); err != nil {
		unix.Close(pair[1])
	}
	return near, pair[1], err
}

// send uses one write, where an encoder would use one for each field.
func send(channel io.Writer, message any) error {
	data, err := msgpack.Marshal(message)
	if err == nil {
		_, err = channel.Write(data)
	}
	return err
}
