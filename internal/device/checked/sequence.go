package checked

import (
	"cmp"
	"context"

	"github.com/hiploader/hiploader/hip/driver"
)

// maxSequence is how many launches in a row may share a step.
const maxSequence = 256

// sequencer is a device in another process that can go from one clean launch to the next without asking the host.
// It only ever stops: what is wrong is found, as after any other launch, by verifyPending.
type sequencer interface {
	CanSequence() bool
	// Expect stops the sequence unless the memory holds those bytes once the latest launch has ended.
	Expect(s driver.Stream, at driver.Ptr, want []byte) error
	// LaunchIfClean does nothing once the sequence has stopped, which it also does if the latest launch has findings or is slow.
	LaunchIfClean(*driver.Launch) error
	// EndSequence says how many of those launches have begun, also if the device has failed.
	EndSequence(context.Context) (begun int, err error)
}

type queuedLaunch struct {
	driver.Launch
	serial uint64
}

// launchInOrder is the operation of a step of launches. It leaves the last one pending.
func (d reordered) launchInOrder(ctx context.Context, launches []queuedLaunch) error {
	for ahead := maxSequence; ; {
		first := launches[0]
		if err := cmp.Or(d.begin(ctx, &first.Launch), d.hideFreed(first.serial)); err != nil {
			return err
		}
		if err := d.Device.Launch(&first.Launch); err != nil {
			return err
		}
		begun, err := d.launchAhead(ctx, launches[1:min(1+ahead, len(launches))])
		if launches = launches[1+begun:]; err != nil || len(launches) == 0 {
			return err
		}
		ahead = 2*begun + 1 // what follows a stop is sent in vain

		d.turn.Unlock() // other streams need not wait for many slow launches
		d.turn.Lock()
		if err := cmp.Or(d.err(), ctx.Err()); err != nil {
			return err
		}
	}
}

// launchAhead sends launches behind the pending one. The last of them that has begun becomes pending.
func (d reordered) launchAhead(ctx context.Context, launches []queuedLaunch) (begun int, err error) {
	inner, ok := d.Device.(sequencer)
	if len(launches) == 0 || !ok || !inner.CanSequence() {
		return 0, nil
	}
	// What verifying each launch would have covered, and the state from which it would have started.
	type verification struct {
		pending   *driver.Launch
		nextOther int
		slots     []*slot
	}
	verifications := make([]verification, 0, len(launches)+1)
	for i := 0; ; i++ {
		v := verification{pending: d.pending, nextOther: d.nextOther}
		v.slots = d.slotsToVerify() // it advances nextOther
		if verifications = append(verifications, v); i == len(launches) {
			break
		}
		d.pending = new(launches[i].Launch)
		if d.pending.Stream = d.stream; d.hasFreedArguments() || d.expectCanaries(inner, v.slots) != nil || inner.LaunchIfClean(d.pending) != nil {
			break // an error comes again: from EndSequence, or when this launch is the first
		}
	}
	begun, err = inner.EndSequence(ctx)
	begun = min(begun, len(verifications)-1)
	for _, v := range verifications[:begun] {
		for _, s := range v.slots {
			s.verified = d.launches
		}
		d.launches++
	}
	d.pending, d.nextOther = verifications[begun].pending, verifications[begun].nextOther
	return begun, err
}

func (d reordered) expectCanaries(inner sequencer, slots []*slot) (err error) {
	for _, s := range slots {
		if err = cmp.Or(err, inner.Expect(d.stream, s.lead(), s.canary[:leadBytes])); len(s.canary) > leadBytes {
			err = cmp.Or(err, inner.Expect(d.stream, s.tail(), s.canary[leadBytes:]))
		}
	}
	return err
}
