package supervise

import (
	"context"
	"io"

	"github.com/hiploader/hiploader/internal/process/crash"
)

// forwarding is the state of a pipe whose text also goes to a writer. The pipe's mu guards it.
// A goroutine does the writing, so that a writer that blocks cannot delay a fault.
type forwarding struct {
	to       io.Writer // nil if nothing is forwarded
	verbatim bool      // the process is no plugin, so no dump in its output is ours
	unsent   []byte
	dumps    crash.GoDumpFilter
	sending  chan struct{} // closed when that goroutine ends; nil while there is none
}

// ForwardOutput copies what the plugin prints from now on to w, as well as keeping it
// for Output. If w is slow, the plugin waits for it. Errors from w are ignored.
func (p *Process) ForwardOutput(w io.Writer) {
	p.output.mu.Lock()
	defer p.output.mu.Unlock()
	p.output.to = w
}

// FlushOutput returns once all that the plugin has printed has been forwarded, or ctx has ended.
func (p *Process) FlushOutput(ctx context.Context) { p.output.flush(ctx) }

func (p *pipe) flush(ctx context.Context) {
	// Reading more only after earlier text has gone keeps memory bounded.
	if p.awaitSent(ctx) {
		p.mu.Lock()
		p.catchUp()
		p.mu.Unlock()
		p.awaitSent(ctx)
	}
}

// forward queues text for the writer. It needs mu.
func (p *pipe) forward(text []byte) {
	if p.to == nil {
		return
	}
	if p.unsent = append(p.unsent, text...); p.sending == nil {
		p.sending = make(chan struct{})
		go p.send()
	}
}

func (p *pipe) send() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.unsent) > 0 {
		text, to := string(p.unsent), p.to
		if !p.verbatim {
			text = p.dumps.Next(text)
		}
		p.unsent = p.unsent[:0]
		p.mu.Unlock()
		if text != "" {
			_, _ = io.WriteString(to, text)
		}
		p.mu.Lock()
	}
	close(p.sending)
	p.sending = nil
}

// awaitSent waits until no text is queued, and reports whether that happened before ctx ended.
func (p *pipe) awaitSent(ctx context.Context) bool {
	p.mu.Lock()
	sending := p.sending
	p.mu.Unlock()
	if sending == nil {
		return true
	}
	select {
	case <-sending:
		return true
	case <-ctx.Done():
		return false
	}
}
