package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// Ranking is the timed steps that passed against one reference, or against none, fastest first.
type Ranking struct {
	// Reference is the reference's full name, or empty.
	Reference string
	// Inputs is set if steps with other inputs, such as the other sizes of a sweep, are ranked apart.
	Inputs string
	Places []Place
}

// Place is a step in a [Ranking].
type Place struct {
	*Step
	// Rank counts from 1. Steps are Tied, and share a rank, if the spread of each overlaps that of the fastest of them.
	Rank int
	Tied bool
}

// Rankings ranks the steps that passed and were timed. A reference that is itself a step is ranked among its candidates.
func (r *Report) Rankings() []Ranking {
	var rankings []Ranking
	index := map[string]int{}
	add := func(reference string, s *Step) {
		if _, known := index[reference]; !known {
			index[reference], rankings = len(rankings), append(rankings, Ranking{Reference: reference})
		}
		ranking := &rankings[index[reference]]
		ranking.Places = append(ranking.Places, Place{Step: s})
	}
	var timed []*Step
	for i := range r.Steps {
		if s := &r.Steps[i]; s.Status == Pass && s.KernelSeconds != nil {
			if timed = append(timed, s); s.Reference != "" {
				add(FullName(s.Plugin, s.Reference), s)
			}
		}
	}
	for _, s := range timed {
		if _, isReference := index[FullName(s.Plugin, s.Name)]; isReference && s.Reference != s.Name {
			add(FullName(s.Plugin, s.Name), s)
		} else if s.Reference == "" {
			add("", s)
		}
	}
	var split []Ranking
	for _, ranking := range rankings {
		split = append(split, ranking.byInputs()...)
	}
	for _, ranking := range split {
		rank(ranking.Places)
	}
	return split
}

// byInputs keeps a smaller problem from winning against a larger one. It leaves the ranking whole if no two steps
// have the same inputs, or if the reference is among them: that has one size, which its candidates must share.
func (r Ranking) byInputs() (parts []Ranking) {
	index := map[string]int{}
	for _, place := range r.Places {
		if FullName(place.Plugin, place.Name) == r.Reference {
			return []Ranking{r}
		}
		if _, known := index[place.Inputs]; !known {
			index[place.Inputs], parts = len(parts), append(parts, Ranking{Reference: r.Reference, Inputs: place.Inputs})
		}
		part := &parts[index[place.Inputs]]
		part.Places = append(part.Places, place)
	}
	if len(parts) == 1 || len(parts) == len(r.Places) {
		return []Ranking{r}
	}
	return parts
}

func rank(places []Place) {
	slices.SortStableFunc(places, func(a, b Place) int { return cmp.Compare(a.KernelSeconds.Median, b.KernelSeconds.Median) })
	leader := 0
	for i := range places {
		if i > 0 && places[i].KernelSeconds.P10 <= places[leader].KernelSeconds.P90 {
			places[i].Tied, places[leader].Tied = true, true
		} else {
			leader = i
		}
		places[i].Rank = leader + 1
	}
}

// rankings writes a table for each ranking that has something to compare.
func (p *Printer) rankings(w io.Writer, r *Report) {
	for _, ranking := range r.Rankings() {
		if len(ranking.Places) < 2 {
			continue
		}
		title := "ranking"
		if ranking.Reference != "" {
			title += " against " + Line(ranking.Reference)
		}
		if ranking.Inputs != "" {
			title += ", for inputs of " + Line(ranking.Inputs)
		} else if slices.ContainsFunc(ranking.Places, func(place Place) bool { return place.Inputs != ranking.Places[0].Inputs }) {
			title += ", though the inputs differ"
		}
		if slices.ContainsFunc(ranking.Places, func(place Place) bool { return place.Tied }) {
			title += " (= marks a tie: the spreads overlap)"
		}
		fmt.Fprintf(w, "\n%s\n%s", p.paint(bold, title), ranking.table())
	}
}

// table leaves out the columns that no step has a value for.
func (r Ranking) table() string {
	const barWidth = 20
	slowest := r.Places[len(r.Places)-1].KernelSeconds.Median
	rows := [][]string{{"#", "check", "median", "p10 to p90", "", "speed-up", "registers", "spills", "occupancy"}}
	for _, place := range r.Places {
		t, name := place.KernelSeconds, FullName(place.Plugin, place.Name)
		position, speedup := strconv.Itoa(place.Rank), ""
		if place.Tied {
			position += "="
		}
		if name == r.Reference {
			speedup = "reference"
		} else if place.Speedup > 0 {
			speedup = times(place.Speedup)
		}
		bar := 1
		if t.Median > 0 {
			bar = max(1, int(math.Round(barWidth*t.Median/slowest)))
		}
		row := []string{position, Line(name), duration(t.Median), duration(t.P10) + " to " + duration(t.P90), strings.Repeat("#", bar), speedup}
		rows = append(rows, append(row, resourceCells(place.Resources)...))
	}
	for column := len(rows[0]) - 1; column >= 0; column-- {
		if !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != "" }) {
			for i := range rows {
				rows[i] = slices.Delete(rows[i], column, column+1)
			}
		}
	}
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	_ = table.Flush() // a Builder does not fail
	return out.String()
}

func resourceCells(r *Resources) []string {
	cells := make([]string, 3)
	if r != nil && r.Registers > 0 {
		cells[0] = strconv.Itoa(r.Registers)
	}
	if r != nil && r.SpillBytes != nil {
		cells[1] = fmt.Sprintf("%d B", *r.SpillBytes)
	}
	if r != nil && r.Occupancy > 0 {
		cells[2] = fmt.Sprintf("%.0f%%", 100*r.Occupancy)
	}
	return cells
}

func times(ratio float64) string {
	if ratio < 0.1 {
		return fmt.Sprintf("%.2gx", ratio)
	}
	return fmt.Sprintf("%.2fx", ratio)
}
