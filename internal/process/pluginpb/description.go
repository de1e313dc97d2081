package pluginpb

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"
)

const maxDescriptionBytes = 1 << 20

// Validate refuses a description whose steps a report could not tell apart or hold.
func (d *Description) Validate() error {
	if proto.Size(d) > maxDescriptionBytes {
		return errors.New("the provider's names and summaries take more than 1 MiB")
	}
	if d.GetName() == "" {
		return errors.New("the provider has no Name")
	}
	seen := map[string]bool{}
	for i, check := range d.GetChecks() {
		if check.GetName() == "" {
			return fmt.Errorf("check %d has no Name", i+1)
		}
		if seen[check.GetName()] {
			return fmt.Errorf("two checks are named %q", check.GetName())
		}
		seen[check.GetName()] = true
	}
	return nil
}
