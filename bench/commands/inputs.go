package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/hiploader/hiploader/host/report"
)

const shards = 10

func writeInputs(folder string, kernels, checks int) (err error) {
	files := map[string][]byte{
		"keep.hip": []byte(`extern "C" __global__ void keep(float*) {}`),
		"good.c":   []byte(`int selfTest(void) { return 0; }`),
	}
	for i := range kernels {
		files["many.hip"] = fmt.Appendf(files["many.hip"], "extern \"C\" __global__ void k%d(int* x) { *x = %[1]d; }\n", i)
	}
	for shard := range shards {
		part := report.New()
		part.Suite = &report.Suite{ID: "bench", Checks: checks, Shard: shard, Shards: shards}
		for i := shard; i < checks; i += shards {
			part.Add(report.Step{Name: strconv.Itoa(i), Status: report.Pass})
		}
		if files[fmt.Sprintf("%d.json", shard)], err = json.Marshal(part); err != nil {
			return err
		}
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(folder, name), text, 0o600); err != nil {
			return err
		}
	}
	return nil
}
