package rewrite

import (
	"slices"
	"sort"
)

// reach is the user's code from which some tokens may be run. One definition leads
// to another by using any of its names, so this errs towards too much.
type reach struct {
	*source
	isSeed  func(i int) bool
	members map[int]bool // of source.definitions
	names   map[string]bool
	// everywhere is set if an operator outside any class is a member: nothing names it.
	everywhere bool
	// templates is set if a class or a lambda is a member: a template may be given either.
	templates bool
}

func (s *source) reachOf(isSeed func(i int) bool) *reach {
	r := &reach{source: s, isSeed: isSeed, members: map[int]bool{}, names: map[string]bool{}}
	for grew := true; grew; {
		grew = false
		for n, d := range s.definitions {
			if r.members[n] || !r.everywhere && (!r.templates || !d.template) && r.first(d.span) < 0 {
				continue
			}
			r.members[n], grew = true, true
			for _, name := range d.names {
				r.names[name] = true
			}
			r.everywhere = r.everywhere || d.operator
			r.templates = r.templates || d.class || r.hasLambda(d)
		}
	}
	return r
}

func (r *reach) hasLambda(d definition) bool {
	return slices.ContainsFunc(r.functions, func(f function) bool {
		return d.start <= f.body.start && f.body.end <= d.end &&
			slices.ContainsFunc(r.nestedBodies(r.statements(f.body)), func(body span) bool { return r.first(body) >= 0 })
	})
}

// first is the first token of s that is a seed or names a member, or else -1.
func (r *reach) first(s span) int {
	for i, text := range r.in(s) {
		if r.names[text] || r.isSeed(i) {
			return i
		}
	}
	return -1
}

// has reports whether the definition that holds a function is a member.
func (r *reach) has(f function) bool {
	n := sort.Search(len(r.definitions), func(n int) bool { return r.definitions[n].end > f.body.start })
	return r.members[n] && r.definitions[n].start <= f.body.start
}

// unnamed is the code that may run a member without naming it: that which may have an object of its class.
func (r *reach) unnamed() *reach {
	seeds := map[int]bool{}
	for n := range r.members {
		if d := r.definitions[n]; d.class || d.operator {
			seeds[d.start] = true
		}
	}
	return r.reachOf(func(i int) bool { return seeds[i] })
}

// reachOfImplicit is for the user's operators, constructors and destructors that pass a test.
func (s *source) reachOfImplicit(test func(signature) bool) *reach {
	seeds := map[int]bool{}
	for _, signatures := range s.signatures {
		for _, f := range signatures {
			if f.implicit && s.mayRunOnDevice(f) && test(f) {
				seeds[f.params.end] = true
			}
		}
	}
	return s.reachOf(func(i int) bool { return seeds[i] })
}

var deviceWords = set("__device__ constexpr")

func (s *source) mayRunOnDevice(f signature) bool {
	return s.isUsersFunction(f) && (!s.HostCode || s.contains(f.head, deviceWords))
}
