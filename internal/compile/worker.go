package compile

import (
	"bufio"
	"errors"
	"os"
	"syscall"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/run"
	"github.com/hiploader/hiploader/internal/text/excerpt"
)

// A worker is this executable, started again with workerVariable set. It reads
// a job from jobFd, and writes the reply after it. Both are MessagePack.
const (
	workerVariable = "HIPLOADER_COMPILER"
	jobFd          = 3
)

// job is one compile: of a Program or of a Library.
type job struct {
	Target  driver.Target
	Program *driver.Program
	Library *driver.Library
}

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
	syscall.CloseOnExec(jobFd)
	file := os.NewFile(jobFd, "job")
	var j job
	if err := msgpack.NewDecoder(file).Decode(&j); err != nil {
		return err
	}
	output, err := j.compile(run.Scratch(os.TempDir()))
	r := reply{Output: output}
	r.Output.Log = excerpt.Of(output.Log, run.LogBytes)
	if errors.As(err, &r.Failure) {
		r.Failure.Log = excerpt.Of(r.Failure.Log, run.LogBytes)
	} else if err != nil && !errors.As(err, &r.Unavailable) {
		return err
	}
	return writeMessage(file, r)
}

func (j job) compile(scratch run.Scratch) (run.Output, error) {
	if j.Program != nil {
		compiler, err := programCompiler(j.Target)
		if err != nil {
			return run.Output{}, err
		}
		return compiler.Compile(scratch, *j.Program)
	}
	compiler, err := libraryCompiler(j.Target)
	if err != nil {
		return run.Output{}, err
	}
	return compiler.Compile(scratch, *j.Library)
}

func writeMessage(file *os.File, message any) error {
	buffer := bufio.NewWriter(file)
	return errors.Join(msgpack.NewEncoder(buffer).Encode(message), buffer.Flush())
}
