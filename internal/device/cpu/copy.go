package cpu

import (
	"context"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

func bytesAt(p driver.Ptr, n int) []byte { return dl.Bytes(uintptr(p), n) }

func (q *queue) Upload(ctx context.Context, s driver.Stream, dst driver.Ptr, src []byte) error {
	return q.copyAfter(ctx, s, bytesAt(dst, len(src)), src)
}

func (q *queue) Download(ctx context.Context, s driver.Stream, dst []byte, src driver.Ptr) error {
	return q.copyAfter(ctx, s, dst, bytesAt(src, len(dst)))
}

func (q *queue) copyAfter(ctx context.Context, s driver.Stream, dst, src []byte) error {
	if err := q.Wait(ctx, s); err != nil {
		return err
	}
	q.copying.RLock()
	defer q.copying.RUnlock()
	if err := q.err(); err != nil {
		return err
	}
	copy(dst, src)
	return nil
}

func (q *queue) Copy(s driver.Stream, dst, src driver.Ptr, bytes int) error {
	to, from := bytesAt(dst, bytes), bytesAt(src, bytes)
	if !q.idle() {
		return q.later(s, func() { copy(to, from) })
	}
	copy(to, from)
	return nil
}

func (q *queue) Fill(s driver.Stream, dst driver.Ptr, value byte, bytes int) error {
	to := bytesAt(dst, bytes)
	if !q.idle() {
		return q.later(s, func() { fill(to, value) })
	}
	fill(to, value)
	return nil
}

func fill(memory []byte, value byte) {
	const cached = 16 << 10
	if value == 0 || len(memory) == 0 {
		clear(memory)
		return
	}
	memory[0] = value
	for filled := 1; filled < len(memory); {
		filled += copy(memory[filled:], memory[:min(filled, cached)])
	}
}
