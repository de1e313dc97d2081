package cache

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func BenchmarkHit(b *testing.B) {
	const manyHeaders = "#include <algorithm>\n#include <cmath>\n#include <iostream>\n#include <vector>\n#include <map>\n"
	for name, source := range map[string]string{"no header": "", "system headers": manyHeaders, "busy folder": manyHeaders} {
		b.Run(name, func(b *testing.B) {
			p := newProject(b, source)
			output, err := p.preprocess()
			require.NoError(b, err)
			p.output = func(string) string { return string(make([]byte, 16<<10)) }
			p.build()
			if name == "busy folder" {
				require.NoError(b, os.WriteFile("result.npy", nil, 0o600))
			}
			for b.Loop() {
				if _, cached := p.build(); !cached {
					b.Fatal("a miss")
				}
			}
			b.ReportMetric(float64(len(output.Read)), "headers")
		})
	}
}
