package progress

// Doubt says which verdicts of a run may be the doing of its checks. Such a verdict has to come from a
// second run, of the unchanged code.
type Doubt uint64

// The verdicts that can be in doubt.
const (
	DoubtPass Doubt = 1 << iota
	DoubtFailure
)

// Doubt announces that these verdicts are in doubt, and no others.
func (w *Writer) Doubt(d Doubt) { w.doubt.Store(uint64(d)) }

// Doubt returns what the plugin last announced.
func (r *Reader) Doubt() Doubt { return Doubt(r.word(int64(doubtAt))) }
