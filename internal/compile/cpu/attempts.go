package cpu

import (
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/cpu/rewrite"
	"github.com/hiploader/hiploader/internal/compile/falloff"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// compileHIP turns a preprocessed C++ unit into an object file. A compile that fails is tried again
// if its first error shows a header or AMD's dialect to be missing, or if an error lies
// in a function that the rewrite assumed something of. Both remedies are tried at once,
// so that a mistake of the user's costs two compiles at most.
func (b *build) compileHIP(u *unit, object string) error {
	var (
		fallbacks, needed rewrite.Fallbacks
		inNVIDIADialect   *driver.CompileError
		tentative         bool // the new flags alone may have been enough
	)
	for {
		err := b.attempt(u, fallbacks, object)
		var failure *driver.CompileError
		switch {
		case err == nil && tentative:
			fallbacks, tentative = needed, false
			continue
		case !errors.As(err, &failure):
			return err
		}
		next, retreated := u.rewritten.Retreat(fallbacks, failure.Log)
		missing := u.missingFlags(failure.Log)
		needed, fallbacks, tentative = fallbacks, next, retreated && missing != nil
		switch {
		case missing != nil:
			if slices.Contains(missing, amdDialect) {
				inNVIDIADialect = failure
			}
			u.flags = append(u.flags, missing...)
			if err = b.preprocessUnit(u); err != nil {
				return err
			}
		case retreated:
		case inNVIDIADialect != nil && strings.Count(inNVIDIADialect.Log, "error: ") < strings.Count(failure.Log, "error: "):
			return inNVIDIADialect
		default:
			return err
		}
	}
}

func (b *build) attempt(u *unit, fallbacks rewrite.Fallbacks, object string) error {
	compile := func(text string) error { return b.rewriteAndTranslate(u, text, fallbacks, object) }
	if u.hostCode {
		return falloff.Compile(u.preprocessed, b.alone, compile)
	}
	return compile(u.preprocessed)
}

func (b *build) rewriteAndTranslate(u *unit, text string, fallbacks rewrite.Fallbacks, object string) error {
	options := rewrite.Options{Clang: b.clang, HostCode: u.hostCode, FibersOnly: b.options.fibersOnly, FuseDeviceCode: b.fusesDeviceCodeAlone(u), KeepLibrary: u.headersRecur, Fallbacks: fallbacks}
	u.rewritten = rewrite.Source(text, options)
	tuning := b.hostOnlyFlags()
	flags := func() []string {
		return slices.Concat(commonFlags, b.cxxFlags(), b.optimiserFlags(), b.fuseFlags(u), tuning, b.options.compiler)
	}
	if u.hasDeviceCode() {
		tuning = b.deviceFlags(fallbacks.LeavesShifts())
		u.rewritten.Text += manifestSection
		if fallbacks.LeavesShifts() {
			u.rewritten.Text += keepShiftHandler
		}
		if b.checks.wanted {
			tuning = append(tuning, "-fdata-sections") // so that package merge can keep variables apart
		}
		defer b.instrument(u, text, options, flags())()
	}
	text, u.runtime = b.withPrecompiled(u, u.rewritten.Text, flags(), "")
	input, err := b.scratch.Write(filepath.Join(u.folder, "rewritten.ii"), text)
	if err != nil {
		return err
	}
	return b.translate(u, flags(), []string{input, "-c", "-o", object})
}

// keepShiftHandler makes the compiler emit what its checks of shifts call.
const keepShiftHandler = "static auto* __hiploader_shift_handler __attribute__((used)) = __hiploader::bad_shift;\n"

// amdDialect is for a source that needs it. What AMD and NVIDIA both accept has NVIDIA's meaning.
const amdDialect = "-D__HIPLOADER_AMD_DIALECT__"

var (
	firstError = lazy.Regexp(`error: .*`)
	// missesAMD matches the errors of a source that counts on AMD's vector classes and pairs, or on what hipcc brings along.
	missesAMD = lazy.Regexp(`\bu?(char|short|int|long|longlong|float|double)[1-4]\b|hip\w*Complex|value_type|narrowing|half2|bfloat162|__atomic_fetch|\bstd\b`)
	// noSuchMember matches an error about a member of a vector.
	noSuchMember = lazy.Regexp(`[1-4]' has no member named|no member named '\w+' in '\w+[1-4]'`)
	amdMember    = lazy.Regexp(`'(data|value_type)'`)
)

// builtIn has the headers that hiprtc needs no include for, and the words that
// show them to be missing. Reading them all would slow every compile.
var builtIn = []struct{ header, names string }{
	{"hip/hip_fp16.h", `(__)?half2?|__\w*half\w*`},
	{"hip/hip_bfloat16.h", `hip_bfloat16`},
	{"hip/hip_math_constants.h", `HIP_[A-Z0-9_]+`},
	{"hip/hip_complex.h", `(make_)?hip\w*Complex`},
	{"hip/hip_cooperative_groups.h", `cooperative_groups|namespace name`},
}

// missingFlags are those for the preprocessor that may mend the first error of a log, and are not yet in use.
func (u *unit) missingFlags(log string) (flags []string) {
	first, mends := firstError().FindString(log), false
	if rewrite.Assumed(first) {
		return nil
	}
	for _, each := range builtIn {
		names := regexp.MustCompile(`\b(` + each.names + `)\b`)
		if !u.hostCode && !slices.Contains(u.flags, each.header) && names.MatchString(log) {
			flags, mends = append(flags, "-include", each.header), mends || names.MatchString(first)
		}
	}
	switch {
	case mends:
		return flags
	case missesAMD().MatchString(first) && (!noSuchMember().MatchString(first) || amdMember().MatchString(first)) && !slices.Contains(u.flags, amdDialect):
		return []string{amdDialect}
	}
	return nil
}
