package hip

import "context"

// holds counts the calls that are using something while they have let go of
// Device.mu, which guards it. Another goroutine must not release it under them.
type holds struct {
	count int
	next  []func() // to run when the count is zero
}

func (h *holds) take() { h.count++ }

func (h *holds) drop() {
	if h.count--; h.count > 0 {
		return
	}
	for _, run := range h.next {
		run()
	}
	h.next = nil
}

// after calls release now, or as the last call ends. It then fails only by a fault, which a wait reports.
func (h *holds) after(release func() error) error {
	if h.count == 0 {
		return release()
	}
	h.next = append(h.next, func() { _ = release() })
	return nil
}

// outlast waits for the calls that hold h. It releases mu meanwhile.
func (d *Device) outlast(ctx context.Context, h *holds) error {
	if h.count == 0 {
		return nil
	}
	over := make(chan struct{})
	h.next = append(h.next, func() { close(over) })
	return d.unlocked(func() error {
		select {
		case <-over:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}
