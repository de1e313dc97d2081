package report_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hiploader/hiploader/host/report"
)

func TestPassesDoNotCrowdOutAFailure(t *testing.T) {
	output := "head" + strings.Repeat("x", 3<<20) + "tail"
	steps := []report.Step{{Status: report.Pass, Output: output}, {Status: report.Pass, Output: output}, {Status: report.Fail, Output: output}}
	var budget report.Budget
	for i := range steps {
		budget.Charge(&steps[i])
	}
	assert.Equal(t, len(output), len(steps[0].Output))
	assert.Regexp(t, `^headx{508}\n\[cut.*\nx{508}tail$`, steps[1].Output)
	assert.Equal(t, len(output), len(steps[2].Output))
}
