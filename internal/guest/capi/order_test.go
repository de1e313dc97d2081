package capi_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hiploader/hiploader/host/report"
)

func TestUnorderedWorkRunsInTheUnluckyOrder(t *testing.T) {
	needTheCPU(t)
	for symbol, want := range map[string]string{
		"copyBeforeItsKernel": "returned 1", "kernelsOfTwoStreams": "returned 1", "kernelBeforeItsUpload": "returned 1", "hostReadsEarly": "returned 1",
		"waitsForTheProducerFirst": "returned 1", "waitsForTheProducerOnly": "returned 1",
		"freeBeforeItsUse": "which has been freed, at order.hip:11", "useAfterFree": "which has been freed, at order.hip:11",
	} {
		t.Run(symbol, func(t *testing.T) {
			requireStatus(t, report.Pass, callSource(t, "order.hip", symbol+"InOrder"))
			// Work is delayed only for so long, and a busy machine can stop the host for longer.
			var step report.Step
			for range 5 {
				if step = callSource(t, "order.hip", symbol); step.Status != report.Pass {
					break
				}
			}
			assert.Contains(t, step.Message, want)
		})
	}
	requireStatus(t, report.Pass, callSource(t, "order.hip", "polls"))
	requireStatus(t, report.Pass, callSource(t, "order.hip", "waitsForTheHost"))
}
