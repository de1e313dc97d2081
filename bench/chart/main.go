// Command chart reads the ratios that the other benchmarks recorded from standard input, and prints them as SVG.
package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"html/template"
	"log"
	"math"
	"os"

	"github.com/hiploader/hiploader/bench/internal/ratio"
	"github.com/hiploader/hiploader/bench/internal/timing"
)

//go:embed chart.svg.tmpl
var chartTemplate string

// The chart's geometry. Its axis is logarithmic, so that a loss looks as large as the same gain.
const (
	chartTop, rowHeight = 76, 24
	evenX, doublingX    = 350, 46
	longestBar          = 256 // a larger ratio is cut short, and labelled
)

// row is a bar, or a section's heading if it has no label.
type row struct {
	Title, Label                 string
	Y, X, Width, LabelX, TargetX float64
	Missed                       bool
}

type tick struct{ Ratio, X float64 }

func ratioX(speedup float64) float64 {
	return math.Round(evenX + doublingX*math.Log2(min(speedup, longestBar)))
}

func bar(r ratio.Ratio) row {
	x, speedup := ratioX(r.Speedup()), fmt.Sprintf("%.3gx", r.Speedup())
	if r.Speedup() >= 100 {
		speedup = fmt.Sprintf("%.0fx", r.Speedup())
	}
	return row{
		Title: r.Work, Missed: r.Speedup() < r.Target, TargetX: ratioX(r.Target),
		Label: fmt.Sprintf("%s (%s for %s)", speedup, timing.Spell(r.Ours), timing.Spell(r.Baseline)),
		X:     min(x, evenX), Width: math.Abs(x - evenX), LabelX: max(x, evenX, ratioX(r.Target)) + 6,
	}
}

func main() {
	bars := map[ratio.Job][]row{}
	for lines := json.NewDecoder(os.Stdin); lines.More(); {
		var r ratio.Ratio
		if err := lines.Decode(&r); err != nil {
			log.Fatal(err)
		}
		bars[r.Job] = append(bars[r.Job], bar(r))
	}
	var chart struct {
		Rows        []row
		Ticks       []tick
		Top, Bottom int
	}
	for _, job := range []ratio.Job{ratio.Checking, ratio.Judging, ratio.Launching} {
		if len(bars[job]) > 0 {
			chart.Rows = append(append(chart.Rows, row{Title: string(job)}), bars[job]...)
		}
	}
	for i := range chart.Rows {
		chart.Rows[i].Y = float64(chartTop + rowHeight*i)
	}
	chart.Top, chart.Bottom = chartTop, chartTop+rowHeight*len(chart.Rows)
	for speedup := 0.5; speedup <= longestBar; speedup *= 2 {
		chart.Ticks = append(chart.Ticks, tick{speedup, ratioX(speedup)})
	}
	if err := template.Must(template.New("").Parse(chartTemplate)).Execute(os.Stdout, chart); err != nil {
		log.Fatal(err)
	}
}
