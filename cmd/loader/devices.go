package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/sys/procfs"
)

type devicesCommand struct {
	deviceFlags
	sandboxFlags
}

func (*devicesCommand) Help() string {
	return `Examples:

	loader devices
	loader devices --backend nvidia    # exits with 4 unless there is such a GPU`
}

type deviceList struct {
	Schema   int             `json:"schema"`
	Status   report.Status   `json:"status"`
	Devices  []hip.Info      `json:"devices"`
	Backends []listedBackend `json:"backends"`
	// Limits says what this machine keeps from working on any device.
	Limits []string `json:"limits,omitempty"`
}

type listedBackend struct {
	Backend hip.Backend   `json:"backend"`
	Status  report.Status `json:"status"`
	Message string        `json:"message,omitempty"`
	// Versions are those of a GPU's driver and of its compiler of kernels.
	Versions []string `json:"versions,omitempty"`
	// Limits says what cannot be done on the devices that it has.
	Limits []string `json:"limits,omitempty"`
}

func (c *devicesCommand) Run(a *app) error {
	states := host.Backends(a.ctx, hostConfig(a, c.deviceFlags, c.sandboxFlags, limitFlags{}))
	if err := a.ctx.Err(); err != nil {
		return err
	}
	list := deviceList{Schema: report.Schema, Status: report.Pass, Devices: []hip.Info{}}
	for _, state := range states {
		list.Devices = append(list.Devices, state.Devices...)
		list.Backends = append(list.Backends, listBackend(state))
	}
	if procfs.YamaForbidsTracing() {
		list.Limits = append(list.Limits, "kernel.yama.ptrace_scope is 2 or 3, so expect faults without stacks, and no leak checks")
	}
	if len(list.Devices) == 0 {
		list.Status = report.StatusOf(states[len(states)-1].Err)
	}
	if err := a.print(list, list.write); err != nil || list.Status == report.Pass {
		return err
	}
	return exitCode(list.Status.ExitCode())
}

func listBackend(state host.BackendState) listedBackend {
	listed := listedBackend{Backend: state.Backend, Status: report.StatusOf(state.Err)}
	if state.Err != nil {
		listed.Message = state.Err.Error()
	}
	if state.KernelsErr != nil {
		listed.Limits = append(listed.Limits, "cannot compile kernels: "+state.KernelsErr.Error())
	}
	if state.LibrariesErr != nil {
		listed.Limits = append(listed.Limits, "cannot build libraries: "+state.LibrariesErr.Error())
	}
	if len(state.Devices) > 0 && state.Devices[0].Runtime != "" {
		listed.Versions = append(listed.Versions, state.Devices[0].Runtime)
	}
	if state.Compiler != "" {
		listed.Versions = append(listed.Versions, state.Compiler)
	}
	for _, d := range state.Devices {
		if d.Exclusive {
			listed.Limits = append(listed.Limits, fmt.Sprintf("device %d is in exclusive-process mode, so its checks run one at a time", d.Ordinal))
		}
		if d.Unfenced {
			listed.Limits = append(listed.Limits, fmt.Sprintf("device %d cannot fence buffers, so only writes just outside one are caught: "+
				"that needs ROCm 6.2 or later, with virtual memory management", d.Ordinal))
		}
	}
	return listed
}

func (l deviceList) write(w io.Writer) {
	for _, backend := range l.Backends {
		if backend.Status != report.Pass {
			fmt.Fprintf(w, "%-9s %s: %s\n", backend.Backend, backend.Status, report.Line(backend.Message))
		}
		for _, d := range l.Devices {
			if d.Backend == backend.Backend {
				fmt.Fprintf(w, "%-9s %s (%s, %d multiprocessors, %s)\n", fmt.Sprint(d.Backend, " ", d.Ordinal),
					report.Line(d.Name), report.Line(d.Arch), d.Multiprocessors, humanize.IBytes(uint64(d.MemoryBytes)))
			}
		}
		if len(backend.Versions) > 0 {
			fmt.Fprintf(w, "%-9s %s\n", "", report.Line(strings.Join(backend.Versions, ", ")))
		}
		for _, limit := range backend.Limits {
			fmt.Fprintf(w, "%-9s %s\n", "", report.Line(limit))
		}
	}
	for _, limit := range l.Limits {
		fmt.Fprintln(w, limit)
	}
}
