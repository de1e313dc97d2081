package remote

import (
	"context"
	"encoding/json"
	"slices"

	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/remote/remotepb"
	"github.com/hiploader/hiploader/internal/device/ring"
)

// This file has both ends of driver.Checker.

func (c *client) StartChecks(ctx context.Context, level driver.Sanitize) error {
	if !c.checks {
		return driver.NotSupported
	}
	_, err := remotepb.StartChecks.Send(ctx, &c.conn, wrapperspb.String(string(level)))
	return err
}

func (c *client) LoadChecked(ctx context.Context, image []byte) (driver.Module, error) {
	return c.load(ctx, &remotepb.Image{Bytes: image, Checked: true})
}

func (c *client) Allow(buffer driver.Ptr, bytes int) error {
	return c.push(ring.Command{Op: opAllow, A: uint64(buffer), C: uint64(bytes)}, nil)
}

func (c *client) Forbid(buffer driver.Ptr) error {
	return c.push(ring.Command{Op: opForbid, A: uint64(buffer)}, nil)
}

// findingsWatcher is a Checker that knows without being asked whether it holds findings, as the CPU device does.
type findingsWatcher interface {
	WatchFindings(changed func(none bool))
}

// Findings first learns from the shared memory whether there are any, since most launches have none.
func (c *client) Findings(ctx context.Context, s driver.Stream) (findings []driver.Finding, err error) {
	if c.ring.NoFindings() {
		return nil, nil
	}
	count, err := c.call(ctx, ring.Command{Op: opFindings, Stream: uint32(s)})
	if count == 0 {
		return nil, err
	}
	reply, err := remotepb.Findings.Send(ctx, &c.conn, &emptypb.Empty{})
	if err == nil && json.Unmarshal(reply.GetValue(), &findings) != nil {
		return nil, c.stop(protocolFault(ring.ErrCorrupt))
	}
	return findings, err
}

func (s *server) StartChecks(ctx context.Context, level *wrapperspb.StringValue) (*emptypb.Empty, error) {
	err := s.device.(driver.Checker).StartChecks(ctx, driver.Sanitize(level.GetValue()))
	if watcher, ok := s.device.(findingsWatcher); ok && err == nil {
		watcher.WatchFindings(s.control.SetNoFindings)
	}
	return &emptypb.Empty{}, err
}

func (s *server) Findings(context.Context, *emptypb.Empty) (*wrapperspb.BytesValue, error) {
	findings, err := json.Marshal(s.findings.Swap(nil))
	return wrapperspb.Bytes(findings), err
}

// executeCheck carries out a command of the Checker. s is the stream that it names, if any.
func (e *executor) executeCheck(s *stream, c ring.Command) error {
	checker, ok := e.device.(driver.Checker)
	switch {
	case !ok:
		return ring.ErrCorrupt
	case c.Op == opFindings:
		findings, err := checker.Findings(context.Background(), s.handle)
		if len(findings) > 0 {
			e.findings.Store(new(slices.Clone(findings)))
		}
		return e.answer(c, uint64(len(findings)), err)
	case c.Op == opAllow:
		return checker.Allow(driver.Ptr(c.A), int(c.C))
	}
	return checker.Forbid(driver.Ptr(c.A))
}
