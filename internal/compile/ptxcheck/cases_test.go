package ptxcheck_test

import (
	"embed"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
)

//go:embed testdata/*.hip
var testdata embed.FS

var sources = []string{"bugs.hip", "right.hip", "libraries.hip", "managed.hip"}

// kernelCase is a kernel of testdata, where bugs.hip explains the form.
type kernelCase struct {
	name, want             string
	grid, block, shared, n int
	places                 []string
}

var (
	caseHeader = regexp.MustCompile(`^// (\d+ \d+ \d+ -?\d+): ?(.*)`)
	kernelName = regexp.MustCompile(`^KERNEL\((\w+)\)`)
)

func readCases(t testing.TB, file string) (source string, cases []*kernelCase) {
	text, err := testdata.ReadFile("testdata/" + file)
	require.NoError(t, err)
	var early []string // in a device function, which comes before its kernel
	inFunction := false
	for i, line := range strings.Split(string(text), "\n") {
		inFunction = inFunction || strings.HasPrefix(line, "__device__")
		if header := caseHeader.FindStringSubmatch(line); header != nil {
			c := &kernelCase{want: header[2], places: early}
			_, err := fmt.Sscan(header[1], &c.grid, &c.block, &c.shared, &c.n)
			require.NoError(t, err)
			cases, early, inFunction = append(cases, c), nil, false
		} else if name := kernelName.FindStringSubmatch(line); name != nil {
			cases[len(cases)-1].name = name[1]
		}
		if place := fmt.Sprintf("%s:%d", file, i+1); strings.HasSuffix(line, "// here") && inFunction {
			early = append(early, place)
		} else if strings.HasSuffix(line, "// here") {
			cases[len(cases)-1].places = append(cases[len(cases)-1].places, place)
		}
	}
	return string(text), cases
}

// alone leaves a source with this kernel and no other. Most are then linked with the checks' runtime, not assembled with it.
func (c *kernelCase) alone(source string) hip.Program {
	source = strings.ReplaceAll(source, "\nKERNEL(", "\nUNUSED(")
	source = strings.Replace(source, "\nUNUSED("+c.name+")", "\nKERNEL("+c.name+")", 1)
	return hip.Program{Source: source, Options: []string{"-DUNUSED(name)=inline __device__ void name(int* a, int* b, int n)"}}
}
