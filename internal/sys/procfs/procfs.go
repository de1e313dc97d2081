// Package procfs reads the few facts about processes that supervision needs from /proc. A process may end
// at any moment, so a failed read gives an empty result and no error.
package procfs

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Processes lists the ids of all processes.
func Processes() []int { return numbersIn("/proc") }

// Threads lists the ids of a process's threads.
func Threads(pid int) []int { return numbersIn(fmt.Sprintf("/proc/%d/task", pid)) }

// Descriptors lists a process's open descriptors.
func Descriptors(pid int) []int { return numbersIn(fmt.Sprintf("/proc/%d/fd", pid)) }

func numbersIn(folder string) (numbers []int) {
	file, err := os.Open(folder)
	if err != nil {
		return nil
	}
	defer file.Close()
	names, _ := file.Readdirnames(0)
	for _, name := range names {
		if name[0] > '9' {
			continue
		}
		if number, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// Parent returns the parent of a process or thread.
func Parent(pid int) (parent int, exists bool) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The state and the parent follow the name, which may hold any character.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 2 {
		return 0, false
	}
	parent, err := strconv.Atoi(string(fields[1]))
	return parent, err == nil
}

// Branch returns the child of root that a process or thread is part of or
// descends from, or 0 if there is none.
func Branch(root, pid int) int {
	for at, retries := pid, 8; at > 1; {
		parent, exists := Parent(at)
		if parent == root {
			return int(ReadTable(fmt.Sprintf("/proc/%d/status", at)).Number("Tgid"))
		}
		if !exists && at != pid && retries > 0 { // an ancestor has just ended, and its children have a new parent
			parent, retries = pid, retries-1
		}
		at = parent
	}
	return 0
}

// Table is a file of "Name: value" lines, such as /proc/meminfo.
type Table string

// ReadTable reads such a file. If that fails, the table is empty.
func ReadTable(path string) Table {
	text, _ := os.ReadFile(path)
	return Table("\n" + string(text))
}

// Number returns a line's value, with sizes in bytes, or 0 if there is none.
func (t Table) Number(name string) int64 {
	digits, kibibytes := strings.CutSuffix(t.text(name), " kB")
	number, _ := strconv.ParseInt(digits, 10, 64)
	if kibibytes {
		return number << 10
	}
	return number
}

func (t Table) text(name string) string {
	_, rest, _ := strings.Cut(string(t), "\n"+name+":")
	line, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(line)
}
