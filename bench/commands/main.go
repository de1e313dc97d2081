// Command commands times each loader command, and how that grows with ten times the input.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/hiploader/hiploader/bench/internal/timing"
)

const (
	mostFloats  = 1 << 28 // 1 GiB
	mostKernels = 1000
	mostChecks  = 10_000
)

// Each command may use the files that earlier ones wrote. In its words, FLOATS
// is the length of an array, and RUN differs between runs.
var commands = []struct {
	title, words string
	grows        bool
}{
	{"launch: fill 1 GiB at random, and save it", "launch keep.hip keep --grid 1 --block 1 --arg f32:FLOATS,fill=random,save=x.npy", true},
	{"launch: read a .npy of 1 GiB", "launch keep.hip keep --grid 1 --block 1 --arg x.npy", true},
	{"launch: the same, and compare with another", "launch keep.hip keep --grid 1 --block 1 --arg x.npy,want=x.npy", true},
	{"build 1,000 kernels, not cached", "build many.hip -o many.co -D ROUND=RUN", true},
	{"inspect them", "inspect many.co", true},
	{"launch one of them", "launch many.co k1 --grid 1 --block 1 --arg i32:1,want=1", true},
	{"merge 10,000 checks from 10 shards", "merge 0.json 1.json 2.json 3.json 4.json 5.json 6.json 7.json 8.json 9.json", true},
	{"call a library", "call good.c --symbol selfTest", false},
	{"plugins", "plugins", false},
	{"devices", "devices", false},
	{"new", "new plugin-RUN", false},
	{"cache", "cache", false},
	{"completion", "completion bash", false},
}

func main() {
	loader := flag.String("loader", "bin/loader", "the binary to time")
	flag.Parse()
	if err := run(*loader); err != nil {
		log.Fatal(err)
	}
}

func run(loader string) error {
	loader, err := filepath.Abs(loader)
	if err != nil {
		return err
	}
	small, smallErr := timeAll(loader, 10)
	large, err := timeAll(loader, 1)
	if err := cmp.Or(smallErr, err); err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Command\tTime\tWith a tenth of the input")
	for i, c := range commands {
		tenth := ""
		if c.grows {
			tenth = small[i].Round(time.Millisecond).String()
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", c.title, large[i].Round(time.Millisecond), tenth)
	}
	return table.Flush()
}

// timeAll gives each command's median of three, on that fraction of the largest inputs.
func timeAll(loader string, fraction int) ([]time.Duration, error) {
	folder, err := os.MkdirTemp("", "hiploader-bench")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	if err := writeInputs(folder, mostKernels/fraction, mostChecks/fraction); err != nil {
		return nil, err
	}
	times := make([]time.Duration, len(commands))
	for i, c := range commands {
		runs := 0
		times[i], err = timing.Repeat(3, func() error {
			runs++
			words := strings.NewReplacer("FLOATS", strconv.Itoa(mostFloats/fraction), "RUN", strconv.Itoa(runs)).Replace(c.words)
			command := exec.Command(loader, strings.Fields(words)...)
			command.Dir, command.Env = folder, append(os.Environ(), "LOADER_CACHE="+filepath.Join(folder, "cache"))
			if printed, err := command.CombinedOutput(); err != nil {
				return fmt.Errorf("loader %s: %w\n%s", words, err, printed)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return times, nil
}
