package ptx

import "strings"

// Prune removes each global variable that has no linkage and that nothing names, unless keep wants it. The rest of the text stays as it is.
func Prune(text string, keep func(name string) bool) (pruned string, removed int, err error) {
	m, err := Parse(text)
	if err != nil {
		return "", 0, err
	}
	mentions := map[string]int{}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !inWord(byte(min(r, 0xff))) }) {
		mentions[word]++
	}
	var kept strings.Builder
	from := 0
	for _, item := range m.Items {
		if !strings.HasPrefix(item.Text, ".global") || len(item.Variables) != 1 {
			continue
		}
		if name := item.Variables[0].Name; mentions[name] == 1 && !keep(name) {
			kept.WriteString(text[from:item.start])
			from, removed = item.start+len(item.Text), removed+1
		}
	}
	return kept.String() + strings.TrimRight(text[from:], "\x00"), removed, nil
}
