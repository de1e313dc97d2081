package main

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/internal/sys/toolkit"
)

var (
	//go:embed baseline/kernels.hip
	kernelSource string
	//go:embed baseline/native.cu
	nativeSource string
	//go:embed baseline/peers.py
	peersSource string
)

// baseline is a C++ program on NVIDIA, and an in-process device elsewhere.
type baseline struct {
	name           string
	program, cubin string
}

func newBaseline(ctx context.Context, work string, ours *rig) (*baseline, error) {
	if ours.dev.Info().Backend != hip.NVIDIA {
		return &baseline{name: "in process"}, nil
	}
	cuda, err := toolkit.CUDA()
	if err != nil {
		return nil, err
	}
	nvcc, err := cuda.Compiler()
	if err != nil {
		return nil, err
	}
	b := &baseline{name: "C++", program: filepath.Join(work, "native"), cubin: filepath.Join(work, "kernels.cubin")}
	source := b.program + ".cc"
	if err := errors.Join(os.WriteFile(source, []byte(nativeSource), 0o600), os.WriteFile(b.cubin, ours.code.Image, 0o600)); err != nil {
		return nil, err
	}
	_, err = output(ctx, nvcc, "-O2", "-cudart", "none", source, "-o", b.program, "-lcuda")
	return b, err
}

func (b *baseline) measure(ctx context.Context, times results) error {
	if b.program != "" {
		return collect(ctx, times, b.program, b.cubin)
	}
	local, err := localRig(ctx)
	if err != nil {
		return err
	}
	return errors.Join(local.measure(ctx, times, sideNative), local.dev.Close())
}

func (b *baseline) measurePeers(ctx context.Context, times results) error {
	if b.cubin == "" || exec.CommandContext(ctx, "python3", "-c", "import cupy").Run() != nil {
		return nil
	}
	return collect(ctx, times, "python3", "-c", peersSource, b.cubin)
}

// collect runs a program that prints "side row microseconds" lines.
func collect(ctx context.Context, times results, program string, args ...string) error {
	printed, err := output(ctx, program, args...)
	if err != nil {
		return err
	}
	for line := range strings.Lines(printed) {
		var side, key string
		var microseconds float64
		if _, err := fmt.Sscan(line, &side, &key, &microseconds); err != nil {
			return fmt.Errorf("%s printed %q: %w", program, line, err)
		}
		times.add(side, key, microseconds)
	}
	return nil
}

func output(ctx context.Context, program string, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, program, args...)
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", program, err, &stdout, &stderr)
	}
	return stdout.String(), nil
}
