package cpu

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

// clang++'s alignment check passes over the copy of a whole struct, which is how a float4 is loaded and stored.
// So its instrumented copy is compiled in two steps, and the check is added to the LLVM IR between them.

var (
	copyCall    = lazy.Regexp(`^\s*call void @llvm\.memcpy\.[^(]*\((.*)\).*?(, !dbg !\d+)`)
	copyOperand = lazy.Regexp(`(i8\*|ptr) (?:\w+ )*?align (\d+) (%[\w.]+)`)
)

// widestAccess is the most alignment that a GPU needs.
const widestAccess = 16

// viaCheckedIR returns the IR of a source, with a check before each copy.
func (b *build) viaCheckedIR(u *unit, source string, flags []string) (path string, err error) {
	path = b.file(u, "unchecked.ll")
	if _, err := b.run(flags, []string{"-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", source, "-o", path}); err != nil {
		return "", err
	}
	ir, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	return b.scratch.Write(filepath.Join(u.folder, "instrumented.ll"), checkCopies(string(ir)))
}

func checkCopies(ir string) string {
	var out strings.Builder
	for line := range strings.Lines(ir) {
		var call []string
		if strings.Contains(line, "@llvm.memcpy.") {
			call = copyCall().FindStringSubmatch(line)
		}
		if call != nil {
			for _, operand := range copyOperand().FindAllStringSubmatch(call[1], -1) {
				if alignment, _ := strconv.Atoi(operand[2]); alignment > 1 {
					fmt.Fprintf(&out, "  %%hiploader.%d = ptrtoint %s %s to i64\n  call void @__hiploader_check_copy(i64 %%hiploader.%[1]d, i64 %[4]d)%s\n",
						out.Len(), operand[1], operand[3], min(alignment, widestAccess), call[2])
				}
			}
		}
		out.WriteString(line)
	}
	return out.String()
}
