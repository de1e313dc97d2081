package engine

// A process remembers its checks, so that blame.go can replay them. These bound the memory of that: a process
// is ended when it has run maxHistory checks, or keeps maxHistoryBytes of checks from a stream alive.
const (
	maxHistory      = 10_000
	maxHistoryBytes = 2 << 20
	bytesPerCheck   = 2 << 10 // roughly, besides its source
)

// streamedChecks holds one of each kind of check that came to a process from a stream.
type streamedChecks struct {
	byDigest map[string]*Check
	bytes    int
}

// remember adds a check to the process's history, and reports whether that has room for another.
func (p *pooled) remember(check *Check) (room bool) {
	if check.Args.Wanted != nil || check.Args.Kept != nil { // a reference's results are large, and a replay judges nothing
		without := *check
		check, without.Args.Wanted, without.Args.Kept = &without, nil, nil
	}
	if same := p.streamed.byDigest[check.Digest]; same != nil {
		check = same
	} else if launch, ok := check.Code.(Launch); ok && check.Digest != "" {
		if p.streamed.byDigest == nil {
			p.streamed.byDigest = map[string]*Check{}
		}
		p.streamed.byDigest[check.Digest] = check
		p.streamed.bytes += bytesPerCheck + len(launch.Text)
	}
	p.history = append(p.history, check)
	return len(p.history) < maxHistory && p.streamed.bytes < maxHistoryBytes
}
