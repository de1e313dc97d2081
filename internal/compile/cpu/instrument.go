package cpu

import (
	"cmp"
	"debug/elf"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/cpu/merge"
	"github.com/hiploader/hiploader/internal/compile/cpu/rewrite"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// For checked mode, device code is compiled a second time, with the instrumentation of ThreadSanitizer and
// of the alignment check. That copy calls hiploader/cpu/hooks.h, and no sanitizer's runtime. Both copies go into
// one library, so that the driver can choose for each block. Whatever goes wrong with the second copy, the first still runs.

// instrumentation is the second copy of a build.
type instrumentation struct {
	wanted  bool
	refusal error // why there is none
	merged  merge.Result
}

// ownInstrumentation matches the options with which a user's compiler adds code of its own.
var ownInstrumentation = lazy.Regexp(`^(-fsanitize=.*|--coverage|-fprofile-.*|-finstrument-functions|-pg?)$`)

func (b *build) wantInstrumented(wanted bool) {
	b.checks.wanted = wanted
	if i := slices.IndexFunc(b.options.compiler, ownInstrumentation().MatchString); i >= 0 {
		b.checks.refusal = errors.New("it was built with " + b.options.compiler[i])
	}
}

// instrumentFlags come last. The optimiser must add no access that the source does not make, and move none.
func (b *build) instrumentFlags() []string {
	flags := strings.Fields("-O1 -g1 -w -fsanitize=thread,alignment -ffunction-sections -fno-jump-tables -fno-lto")
	if b.clang {
		return append(flags, strings.Fields("-mllvm -tsan-instrument-func-entry-exit=0 -mllvm -tsan-distinguish-volatile -mllvm -tsan-instrument-read-before-write -fno-addrsig")...)
	}
	// The hooks take most of this copy's time, so these passes would cost more to run than they save.
	flags = append(flags, strings.Fields(`-fno-tree-pta -fno-ipa-modref -fno-ipa-pure-const -fno-tree-dominator-opts -fno-thread-jumps
		-fno-move-loop-invariants -fno-if-conversion -fno-if-conversion2 -fno-dse -fno-tree-dse -fno-shrink-wrap -fno-tree-slsr
		-fno-tree-reassoc -fno-tree-bit-ccp -fno-forward-propagate -fno-tree-ch -fno-cprop-registers -fno-reorder-blocks`)...)
	return append(flags, strings.Fields(`--param tsan-instrument-func-entry-exit=0 --param tsan-distinguish-volatile=1
		-fexpensive-optimizations -finline-small-functions -fno-section-anchors -fno-builtin-memcpy -fno-builtin-memmove -fno-builtin-memset
		-fno-tree-loop-optimize -fno-aggressive-loop-optimizations -fno-tree-cselim -fno-tree-phiprop -fno-tree-sink -fno-tree-vectorize`)...)
}

func (b *build) hooks() string {
	attributes := `gnu::no_sanitize("thread", "alignment")`
	if b.clang {
		attributes = `clang::no_sanitize("alignment"), clang::disable_sanitizer_instrumentation, clang::no_builtin`
	}
	return strings.ReplaceAll(addedHeader("hiploader/cpu/hooks.h"), "UNINSTRUMENTED", attributes)
}

// instrument starts to compile the second copy of a unit. The result waits for that.
func (b *build) instrument(u *unit, text string, options rewrite.Options, flags []string) (wait func()) {
	u.instrumented, u.instrumentedRuntime, u.instrumentErr = "", "", nil
	if !b.checks.wanted || b.checks.refusal != nil {
		return func() {}
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		options.Instrumented, options.FibersOnly = true, true
		flags, hooks, stubs := slices.Concat(flags, b.instrumentFlags()), b.hooks(), hookStubs()
		source, runtime := b.withPrecompiled(u, rewrite.Source(text, options).Text, flags, hooks+stubs)
		if u.instrumentedRuntime = runtime; runtime == "" {
			source += hooks
		}
		source += stubs
		if options.Fallbacks.LeavesShifts() {
			source += keepShiftHandler
		}
		input, err := b.scratch.Write(filepath.Join(u.folder, "instrumented.ii"), source)
		if err == nil && b.clang {
			input, err = b.viaCheckedIR(u, input, flags)
		}
		if u.instrumented = b.file(u, "instrumented.o"); err == nil {
			_, err = b.run(flags, []string{input, "-c", "-o", u.instrumented})
		}
		u.instrumentErr = err
	}()
	return func() { <-done }
}

// linkBoth links the units' objects with their second copies, or else without.
func (b *build) linkBoth(units []*unit, objects []string, link func(objects []string) (log string, err error)) (string, error) {
	for _, u := range units {
		if u.runtime != "" { // after the unit, whose variables the linker is to pick
			objects = append(slices.Clip(objects), u.runtime)
		}
	}
	if b.checks.wanted && b.checks.refusal == nil {
		var both []string
		if both, b.checks.refusal = b.merge(units, objects); b.checks.refusal == nil {
			log, err := link(both)
			if b.checks.refusal = err; err == nil {
				return log, nil
			}
		}
	}
	return link(objects)
}

// merge returns the files to link.
func (b *build) merge(units []*unit, objects []string) (files []string, err error) {
	files = slices.Clone(objects)
	var pairs []merge.Pair
	var indexes []int // of their units
	for i, u := range units {
		if u.instrumented == "" {
			continue
		}
		plain, plainErr := os.ReadFile(objects[i])
		instrumented, err := os.ReadFile(u.instrumented)
		if err = cmp.Or(u.instrumentErr, plainErr, err); err != nil {
			return nil, err
		}
		pairs, indexes = append(pairs, merge.Pair{Plain: plain, Instrumented: instrumented}), append(indexes, i)
		if u.instrumentedRuntime != "" {
			if instrumented, err = os.ReadFile(u.instrumentedRuntime); err != nil {
				return nil, err
			}
			pairs, indexes = append(pairs, merge.Pair{Instrumented: instrumented}), append(indexes, i)
		}
	}
	b.checks.merged, err = merge.Objects(pairs, merge.Names{
		Kernel: kernelOfRecord, Shared: isShared,
		Device: func(lowered string) bool { return isDeviceVariable(lowered, codeobject.Label(lowered), units) },
	})
	for n, i := range indexes {
		path := b.file(units[i], "instrumented-runtime.o")
		if pairs[n].Plain != nil {
			files[i], path = objects[i]+".merged.o", units[i].instrumented
			err = cmp.Or(err, os.WriteFile(files[i], pairs[n].Plain, 0o600))
		}
		files, err = append(files, path), cmp.Or(err, os.WriteFile(path, pairs[n].Instrumented, 0o600))
	}
	return files, err
}

// dynamicShared is the lowered name of the memory of extern __shared__ arrays.
const dynamicShared = "_ZZN11__hiploader13DynamicShared5bytesEvE6memory"

// runtimeState matches the thread-local variables of our headers, and the compiler's guards.
var runtimeState = lazy.Regexp(`^_Z+N?K?L?(11__hiploader|18cooperative_groups)|^(_ZL\d)?(threadIdx|blockIdx|blockDim|gridDim)\b|^_ZGV|^__tls_guard|` + rewrite.DynamicSharedTag)

// isShared takes the name of a thread-local variable. Device code can have no others of its own.
func isShared(lowered string) bool {
	return lowered == dynamicShared || !runtimeState().MatchString(lowered)
}

// anchorName matches the variable whose address the hooks give the driver.
var anchorName = lazy.Regexp(`^_ZN11__hiploaderL?5traceE$`)

// describeChecks adds the second copy to a manifest.
func (b *build) describeChecks(l *linked, manifest *codeobject.CPUManifest, records []string) error {
	if !b.checks.wanted {
		return nil
	}
	if err := b.checks.refusal; err != nil {
		if failure, ok := errors.AsType[*driver.CompileError](err); ok {
			err = errors.New("its instrumented copy did not build: " + failure.Message)
		}
		manifest.Checks = &codeobject.CPUChecks{Refusal: err.Error(), OtherMemory: true}
		return nil
	}
	checks := &codeobject.CPUChecks{OtherMemory: b.checks.merged.OtherMemory, Padding: b.checks.merged.Padding}
	shared := map[string][]int{}
	for _, symbol := range l.symbols {
		name, instrumented := strings.CutSuffix(symbol.Name, merge.Suffix)
		variable := codeobject.CPUGlobal{Global: codeobject.Global{Size: int(symbol.Size)}, Address: symbol.Value}
		switch kind := elf.ST_TYPE(symbol.Info); {
		case kind == elf.STT_OBJECT && b.checks.merged.Variables[name]:
			variable.Name = name
			checks.Variables = append(checks.Variables, variable)
		case kind != elf.STT_TLS || !instrumented:
		case !isShared(name):
			if checks.State = append(checks.State, variable); anchorName().MatchString(name) {
				checks.Anchor = symbol.Value
			}
		default:
			if name != dynamicShared {
				variable.Name = name
			}
			shared[name] = append(shared[name], len(checks.Shared))
			checks.Shared = append(checks.Shared, variable)
		}
	}
	for i, name := range records {
		merged, kernel := b.checks.merged.Kernels[name], &manifest.Kernels[i]
		record, ok := l.take(name + merge.Suffix)
		if !ok {
			kernel.Checks = &codeobject.CPUKernelChecks{Refusal: "the compiler made no instrumented copy of it"}
			continue
		}
		if _, err := l.completeRecord(record, merge.Suffix); err != nil {
			return err
		}
		kernel.Checks = &codeobject.CPUKernelChecks{Record: record.Value, Refusal: merged.Refusal}
		for _, variable := range merged.Shared {
			kernel.Checks.Shared = append(kernel.Checks.Shared, shared[variable]...)
		}
	}
	manifest.Checks = checks
	return nil
}
