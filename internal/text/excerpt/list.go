package excerpt

import (
	"fmt"
	"strings"
)

// List joins the first few items for a message, and counts the rest.
func List(items []string, most int) string {
	list := strings.Join(items[:min(len(items), most)], ", ")
	if more := len(items) - most; more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	return list
}
