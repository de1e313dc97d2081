package cpu

import (
	"context"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

func bytesAt(p driver.Ptr, n int) []byte { return dl.Bytes(uintptr(p), n) }

func (s *scheduler) Upload(ctx context.Context, stream driver.Stream, dst driver.Ptr, src []byte) error {
	return s.copyAfter(ctx, stream, bytesAt(dst, len(src)), src)
}

func (s *scheduler) Download(ctx context.Context, stream driver.Stream, dst []byte, src driver.Ptr) error {
	return s.copyAfter(ctx, stream, dst, bytesAt(src, len(dst)))
}

func (s *scheduler) copyAfter(ctx context.Context, stream driver.Stream, dst, src []byte) error {
	if err := s.Wait(ctx, stream); err != nil {
		return err
	}
	s.copying.RLock()
	defer s.copying.RUnlock()
	if err := s.err(); err != nil {
		return err
	}
	copy(dst, src)
	return nil
}

func (s *scheduler) Copy(stream driver.Stream, dst, src driver.Ptr, bytes int) error {
	to, from := bytesAt(dst, bytes), bytesAt(src, bytes)
	_, err := s.queue(stream).do(func() { copy(to, from) })
	return err
}

func (s *scheduler) Fill(stream driver.Stream, dst driver.Ptr, value byte, bytes int) error {
	to := bytesAt(dst, bytes)
	_, err := s.queue(stream).do(func() { fill(to, value) })
	return err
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
