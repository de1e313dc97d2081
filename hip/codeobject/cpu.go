package codeobject

import "github.com/hiploader/hiploader/hip/driver"

// readCPU returns nil, and no error, for a host ELF file that is not a CPU object.
func readCPU([]byte) (*Object, error) { return nil, nil }

func cpuFits(object *Object, device driver.Target) bool { return object.Target == device }
