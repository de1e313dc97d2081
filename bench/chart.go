package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"os"
)

//go:embed chart.svg.tmpl
var chartTemplate string

// The chart's geometry. Its axis is logarithmic, so that a loss looks as large as the same gain.
const (
	chartTop, rowHeight = 76, 26
	evenX, doublingX    = 330, 100
	longestBar          = 8 // a larger ratio is cut short, and labelled
)

func ratioX(ratio float64) float64 { return evenX + doublingX*math.Log2(min(ratio, longestBar+1)) }

func writeChart(path string, times results, device, baseline string) error {
	type bar struct {
		Title, Label                 string
		Y, X, Width, LabelX, TargetX float64
		Missed                       bool
	}
	type tick struct {
		Ratio, X float64
	}
	chart := struct {
		Device, Baseline string
		Bars             []bar
		Ticks            []tick
		Top, Bottom      int
	}{Device: device, Baseline: baseline, Top: chartTop, Bottom: chartTop + rowHeight*len(rows)}
	for i, row := range rows {
		ratio := times.ratio(row.key)
		x := ratioX(ratio)
		chart.Bars = append(chart.Bars, bar{
			Title: row.title, Missed: ratio < row.target, TargetX: ratioX(row.target),
			Label: fmt.Sprintf("%.3gx  (%s, against %s)", ratio, spell(times.of(sideOurs, row.key)), spell(times.of(sideNative, row.key))),
			Y:     float64(chartTop + rowHeight*i), X: min(x, evenX), Width: math.Abs(x - evenX), LabelX: max(x, evenX, ratioX(row.target)) + 6,
		})
	}
	for ratio := 0.5; ratio <= longestBar; ratio *= 2 {
		chart.Ticks = append(chart.Ticks, tick{ratio, ratioX(ratio)})
	}
	var svg bytes.Buffer
	if err := template.Must(template.New("").Parse(chartTemplate)).Execute(&svg, chart); err != nil {
		return err
	}
	return os.WriteFile(path, svg.Bytes(), 0o644)
}
