package compile

import (
	"slices"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/run"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

var leakOption = lazy.Regexp(`-fsanitize=([\w-]+,)*leak\b`)

// leakSource makes a library ask for LeakSanitizer, which otherwise leaves no trace in the code.
var leakSource = driver.SourceFile{
	Path: "hiploader/leaks.c",
	Text: "void __lsan_do_leak_check(void);\n__attribute__((used)) static void (*hiploader_leak_check)(void) = __lsan_do_leak_check;\n",
}

// callCompiler adds to a library what a call needs for its verdict, on every back end.
type callCompiler struct {
	run.Compiler[driver.Library]
}

type findLibraryCompiler = func(driver.Target) (run.Compiler[driver.Library], error)

func forCalls(find findLibraryCompiler) findLibraryCompiler {
	return func(target driver.Target) (run.Compiler[driver.Library], error) {
		found, err := find(target)
		return callCompiler{found}, err
	}
}

func (c callCompiler) Compile(scratch run.Scratch, library driver.Library) (run.Output, error) {
	if slices.ContainsFunc(slices.Concat(library.Options, library.LinkOptions), leakOption().MatchString) {
		library.Files = append(library.Files, leakSource)
	}
	// The function's type would be left behind in the scratch folder.
	library.Options = slices.DeleteFunc(slices.Clone(library.Options), func(option string) bool { return option == "-gsplit-dwarf" })
	return c.Compiler.Compile(scratch, library)
}
