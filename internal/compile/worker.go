package compile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"syscall"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/run"
	"github.com/hiploader/hiploader/internal/process/supervise"
	"github.com/hiploader/hiploader/internal/text/excerpt"
)

// workerVariable turns this executable into a worker, which reads jobs from
// its socket and writes a reply to each. Both are MessagePack.
const workerVariable = "HIPLOADER_COMPILER"

// maxImageBytes keeps the host small, whatever a source asks its compiler for.
const maxImageBytes = 256 << 20

// reply is the output of a job, or one of its errors.
type reply struct {
	Output      run.Output
	Failure     *driver.CompileError
	Unavailable *driver.UnavailableError
}

// Serving from init spares every program that compiles a call in its main.
// NVRTC and hiprtc never call back into Go, which would deadlock here.
func init() {
	if os.Getenv(workerVariable) == "" {
		return
	}
	if err := serve(); err != nil {
		_, _ = os.Stdout.WriteString("error: " + err.Error())
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

func serve() error {
	// This ballast delays the first garbage collection past most compiles. Its pages are never touched.
	defer runtime.KeepAlive(make([]byte, 48<<20))
	syscall.CloseOnExec(supervise.CommandSocket)
	socket := os.NewFile(supervise.CommandSocket, "host")
	jobs, scratch := msgpack.NewDecoder(socket), run.Scratch(os.TempDir())
	for {
		var j job
		if err := jobs.Decode(&j); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := cmp.Or(answer(socket, scratch, j), scratch.Clear()); err != nil {
			return err
		}
	}
}

func answer(socket io.Writer, scratch run.Scratch, j job) error {
	compiler, err := j.compiler()
	if err != nil {
		return err
	}
	output, err := compiler.compile(scratch)
	if len(output.Image) > maxImageBytes {
		output, err = run.Output{}, &driver.CompileError{Message: fmt.Sprintf("the compiled code is larger than the %d MiB that it may be", maxImageBytes>>20)}
	}
	r := reply{Output: output}
	r.Output.Log = excerpt.Of(output.Log, run.LogBytes)
	if errors.As(err, &r.Failure) {
		r.Failure.Log = excerpt.Of(r.Failure.Log, run.LogBytes)
		explainUTF16(r.Failure, j)
	} else if err != nil && !errors.As(err, &r.Unavailable) {
		return err
	}
	return writeMessage(socket, r)
}

func writeMessage(socket io.Writer, message any) error {
	buffer := bufio.NewWriter(socket)
	return errors.Join(msgpack.NewEncoder(buffer).Encode(message), buffer.Flush())
}
