package remote

import (
	"time"

	"github.com/hiploader/hiploader/internal/device/ring"
	"github.com/hiploader/hiploader/internal/sys/spin"
)

// Each staging buffer owns one of the first slots, and the mailbox owns the next.
const mailboxSlot = maxStagingBuffers

// post fills a slot, and wakes whoever waits for it.
func post(slot *ring.Slot, number uint32, code, result uint64) {
	slot.Code.Store(code)
	slot.Result.Store(result)
	slot.Done.Store(number)
	wake(slot)
}

func wake(slot *ring.Slot) {
	if slot.Sleeping.Load() != 0 {
		spin.Wake(&slot.Done)
	}
}

func wakeAll(control *ring.Control) {
	for i := range control.Slots {
		wake(&control.Slots[i])
	}
}

// sleepOn sleeps on a slot that holds that number, until changed is true. It also wakes at each interval,
// since a stray write can corrupt the word that would wake it.
func sleepOn(slot *ring.Slot, number uint32, interval time.Duration, changed func() bool) {
	slot.Sleeping.Add(1)
	defer slot.Sleeping.Add(^uint32(0))
	for {
		slot.Sleeping.CompareAndSwap(0, 1) // a stray write must not lose every later wake-up too
		if changed() {
			return
		}
		spin.Sleep(&slot.Done, number, interval)
	}
}

func flag(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
