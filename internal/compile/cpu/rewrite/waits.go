package rewrite

import (
	"fmt"
	"slices"
	"strings"
)

// A GPU runs a block's threads side by side, and we run one at a time. A thread that
// waits in a loop for another must therefore yield. It can only learn of the other
// through a volatile or atomic read, or after a fence. In a source that has any of
// these, every loop yields now and then, unless it plainly counts to an end.

// waits is what is known of where a source's threads wait for one another.
type waits struct {
	watching   *reach // reads what another thread may be writing
	looping    *reach // has a loop that may be a wait
	meeting    *reach // names the lanes that it waits for
	converging *reach // acts on whichever lanes get there together
	volatiles  *reach
	stopping   *reach // has a barrier, or is meeting or converging

	// These may be looping or meeting in an operator, a constructor or a destructor.
	loopingUnnamed, meetingUnnamed *reach

	yields  map[int]bool // the loops and gotos that yield
	entered map[int]bool // the loops that a jump leads into
	joins   map[int]bool // the statements before which a warp's lanes join up
	stores  map[int]bool // the assignments that may be to volatile memory
}

var (
	watchers = union(asmWords, atomics(), set(`volatile __volatile__ __threadfence __threadfence_block __threadfence_system
		__ldcg __ldcv atomic atomic_ref atomic_flag atomic_load atomic_thread_fence`))

	// maskedOperations include those of cooperative groups.
	maskedOperations = set(`__syncwarp __shfl_sync __shfl_up_sync __shfl_down_sync __shfl_xor_sync __ballot_sync __any_sync
		__all_sync __uni_sync __match_any_sync __match_all_sync __reduce_add_sync __reduce_min_sync __reduce_max_sync
		__reduce_and_sync __reduce_or_sync __reduce_xor_sync`)
	groupOperations = set(`sync synchronize wait barrier_wait shfl shfl_up shfl_down shfl_xor any all ballot match_any match_all reduce
		inclusive_scan exclusive_scan invoke_one_broadcast labeled_partition binary_partition`)
	masklessOperations = set(`__shfl __shfl_up __shfl_down __shfl_xor __ballot __ballot64 __any __all
		__activemask __match_any __match_all coalesced_threads __threadfence_block`)
	blockOperations = set("__syncthreads __syncthreads_count __syncthreads_and __syncthreads_or __nanosleep")
)

func atomics() map[string]bool {
	names := set("unsafeAtomicAdd safeAtomicAdd unsafeAtomicMin safeAtomicMin unsafeAtomicMax safeAtomicMax")
	for operation := range set("Add Sub Exch Min Max Inc Dec And Or Xor CAS") {
		for _, scope := range []string{"", "_block", "_system"} {
			names["atomic"+operation+scope] = true
		}
	}
	return names
}

// watches also knows the two families of names that compilers reserve for atomic operations.
// A function that another source defines may use any of them.
func (s *source) watches(i int) bool {
	text := s.at(i)
	return watchers[text] || strings.HasPrefix(text, "__atomic_") || strings.HasPrefix(text, "__sync_") ||
		s.at(i+1) == "(" && s.signatures[text] != nil && !slices.ContainsFunc(s.signatures[text], func(f signature) bool {
			return !f.rest.empty() || f.implicit || !s.mayRunOnDevice(f)
		})
}

func (s *source) meets(i int) bool {
	text := s.at(i)
	return maskedOperations[text] || groupOperations[text] && s.classes["thread_group"] && (s.at(i+1) == "(" || s.at(i+1) == "<")
}

func (s *source) findWaits() {
	s.yields, s.entered, s.joins, s.stores = map[int]bool{}, map[int]bool{}, map[int]bool{}, map[int]bool{}
	s.watching = s.reachOf(s.watches)
	s.volatiles = s.reachOf(func(i int) bool { return s.at(i) == "volatile" && !asmWords[s.at(i-1)] })
	watched := slices.ContainsFunc(s.functions, s.watching.has)
	for _, f := range s.functions {
		statements := s.statements(f.body)
		for _, body := range append(s.nestedBodies(statements), f.body) {
			whole := statement{kind: compound, children: s.statements(body)}
			s.findJoins(f, whole)
			whole.any(func(one statement) bool {
				if watched && (one.kind == loop && !s.isCounted(one) || s.at(one.start) == "goto") {
					s.yields[one.start] = true
				}
				if len(s.sharedNames) > 0 && s.volatiles.has(f) {
					s.findStores(one)
				}
				return false
			})
		}
	}
	s.looping = s.reachOf(func(i int) bool { return s.yields[i] })
	s.meeting = s.reachOf(s.meets)
	s.loopingUnnamed, s.meetingUnnamed = s.looping.unnamed(), s.meeting.unnamed()
	s.converging = s.reachOf(func(i int) bool { return masklessOperations[s.at(i)] || s.joins[i] || s.stores[i] })
	s.stopping = s.reachOf(func(i int) bool {
		return blockOperations[s.at(i)] || masklessOperations[s.at(i)] || s.joins[i] || s.meets(i)
	})
}

var leavingWords = set("return goto")

// isCounted matches `for (...; i < end; i += step)`, where nothing else changes i or leaves the loop.
func (s *source) isCounted(l statement) bool {
	body := l.children[0]
	if s.at(l.start) != "for" || s.contains(body.span, leavingWords) || s.leavesLoop(body, "break") {
		return false
	}
	_, condition, step, ok := s.forParts(l.header)
	if !ok {
		return true
	}
	counter := s.at(condition.start)
	compares := condition.end == condition.start+1 || comparisons[s.at(condition.start+1)] || s.at(condition.start+1) == "!="
	if !s.isName(condition.start) || !compares || s.find(condition.start, "&&", "||", "?", ",", ";") != condition.end {
		return false
	}
	uses := usesIn{s, l.span, anyType}
	for i, text := range s.in(body.span) {
		if text == counter && !s.isMember(i) && uses.of(span{i, i + 1}) == written {
			return false
		}
	}
	return slices.ContainsFunc(s.list(step), func(item span) bool {
		first, second, amount := s.at(item.start), s.at(item.start+1), span{item.start + 2, item.end}
		return steps[first] && second == counter ||
			first == counter && (steps[second] || assignments[second] && second != "=" && s.onlyReads(amount) && s.watching.first(amount) < 0)
	})
}

// waitIn is a place in s where a thread may wait until others have done something, or else -1.
func (c *cutter) waitIn(s span) int {
	watches := c.watching.has(c.function)
	switch {
	case watches && c.looping.first(s) >= 0:
		return c.looping.first(s)
	case c.meeting.first(s) >= 0:
		return c.meeting.first(s)
	case watches && c.loopingUnnamed.has(c.function), c.meetingUnnamed.has(c.function):
		return s.start
	}
	return -1
}

// firstWait is where a part of a kernel may turn to fibers, or else -1.
func (s *source) firstWait(f function, part span) int {
	if at := s.stopping.first(part); at >= 0 || !s.watching.has(f) {
		return at
	}
	return s.looping.first(part)
}

// markWaits is for the statements that one thread runs from start to end: a function's, or a region's.
func (s *source) markWaits(f function, statements []statement) {
	if len(statements) == 0 {
		return
	}
	placed := s.converging.has(f) && !s.contains(f.head, constexprWord)
	for _, body := range s.nestedBodies(statements) {
		s.markBody(s.statements(body), placed && s.mayConverge(f, body) && s.assumeNotConstant(body))
	}
	s.markBody(statements, placed && s.mayConverge(f, span{statements[0].start, statements[len(statements)-1].end}))
}

// assumeNotConstant is false once the compiler has found a nested body to be needed in a constant expression.
func (s *source) assumeNotConstant(body span) bool {
	if s.contains(body, masklessOperations) {
		return true
	}
	lines := s.extentFrom(s.declarationStart(body.start-1), body.end)
	lines.nested = true
	s.assume(lines)
	return s.Fallbacks[lines.key] != constant
}

func (s *source) markBody(statements []statement, placed bool) {
	whole := statement{kind: compound, span: span{statements[0].start, statements[len(statements)-1].end}, children: statements}
	s.findEnteredLoops(whole)
	if place := fmt.Sprint("__hiploader_body", whole.start); placed {
		s.mark(whole, place)
		s.wrap(whole.span, "__hiploader::Place "+place+"; ", "")
	} else {
		s.mark(whole, "")
	}
	if whole.any(func(one statement) bool { return (one.kind == jump || s.entered[one.start]) && s.yields[one.start] }) {
		s.wrap(whole.span, "unsigned __hiploader_jumps = 0; ", "")
	}
}

// findEnteredLoops finds those that a switch or a goto jumps into. Such a jump may pass no variable of ours.
func (s *source) findEnteredLoops(whole statement) {
	whole.any(func(l statement) bool {
		if l.kind == loop {
			s.entered[l.start] = s.hasCase(l) || l.any(func(label statement) bool {
				return label.kind == labelled && whole.any(func(from statement) bool {
					return s.at(from.start) == "goto" && s.at(from.start+1) == s.at(label.start) && (from.start < l.start || from.start >= l.end)
				})
			})
		}
		return false
	})
}

// hasCase reports whether a statement has a label of a switch around it.
func (ts tokens) hasCase(one statement) bool {
	first := ts.at(one.start)
	return first == "case" || first == "default" || one.kind != selection && slices.ContainsFunc(one.children, ts.hasCase)
}

// mark makes loops yield. If there is a place, each statement records in it where the thread is.
func (s *source) mark(one statement, place string) {
	inner := place
	if one.kind == loop && place != "" && !s.entered[one.start] {
		inner = fmt.Sprint("__hiploader_loop", one.start)
	}
	for _, child := range one.children {
		if one.kind == labelled && s.at(one.start) == "[" && child.kind != compound { // an attribute must stay with its statement
			continue
		}
		if s.mark(child, inner); place != "" && one.kind != compound && one.kind != labelled {
			s.wrap(child.span, "{ ", " }")
		}
	}
	if inner != place {
		s.wrap(one.children[0].span, fmt.Sprintf("{ __hiploader::Pass %s_pass{%[1]s}; ", inner), " }")
		s.wrap(one.span, "{ __hiploader::Place "+inner+"; ", " }")
	}
	switch {
	case !s.yields[one.start]:
	case one.kind == jump:
		s.wrap(one.span, "{ __hiploader::spin(__hiploader_jumps); ", " }")
	case s.entered[one.start]:
		s.wrap(one.children[0].span, "{ __hiploader::spin(__hiploader_jumps); ", " }")
	default:
		s.wrap(one.children[0].span, fmt.Sprintf("{ __hiploader::spin(__hiploader_passes%d); ", one.start), " }")
		s.wrap(one.span, fmt.Sprintf("{ unsigned __hiploader_passes%d = 0; ", one.start), " }")
	}
	if place != "" {
		s.place(one, place)
	}
}
