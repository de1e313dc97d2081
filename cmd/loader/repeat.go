package main

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"mvdan.cc/sh/v3/syntax"
)

// command is a shell command that runs this same subcommand on other operands,
// with every given flag that can change a verdict.
func (a *app) command(operands []string) string {
	start, flags := []string{os.Args[0], a.parsed.Selected().Name}, a.flags(func(f *kong.Flag) bool {
		group := groupOf(f)
		return group != "Many checks" && group != "Reports" && f.Name != "plugin" && f.Name != "transparent"
	})
	if start[1] == "exec" { // whatever follows the program is its own
		return shellLine(slices.Concat(start, flags, operands, a.passed)...)
	}
	words := slices.Concat(start, operands, flags)
	if len(a.passed) > 0 {
		words = slices.Concat(words, []string{"--"}, a.passed)
	}
	return shellLine(words...)
}

// shellLine joins words, quoting them in place where a shell needs it.
func shellLine(words ...string) string {
	for i, word := range words {
		if quoted, err := syntax.Quote(word, syntax.LangBash); err == nil {
			words[i] = quoted
		}
	}
	return strings.Join(words, " ")
}

// definition is the part of the command line that defines its checks. It leaves out what may
// differ between the machines that run their shards.
func (a *app) definition() string {
	own := a.flags(func(f *kong.Flag) bool {
		return groupOf(f) == "" && f.Name != "plugin" && f.Name != "library-path" || f.Name == "define" || f.Name == "option"
	})
	slices.Sort(own)
	return fmt.Sprintf("%q %q", own, a.passed)
}

// operands are the subcommand's positional arguments.
func (a *app) operands() (words []string) {
	for _, operand := range a.parsed.Selected().Positional {
		words = append(words, spell(operand.Target)...)
	}
	return words
}

// flags spells out the subcommand's flags that were given and that keep accepts.
func (a *app) flags(keep func(*kong.Flag) bool) (words []string) {
	for _, flag := range a.parsed.Selected().Flags {
		given := slices.ContainsFunc(a.parsed.Path, func(p *kong.Path) bool { return p.Flag == flag })
		switch {
		case !given || !keep(flag):
		case flag.IsBool() && flag.Target.IsZero():
		case flag.IsBool():
			words = append(words, "--"+flag.Name)
		default:
			for _, value := range spell(flag.Target) {
				if strings.HasPrefix(value, "-") {
					words = append(words, "--"+flag.Name+"="+value)
				} else {
					words = append(words, "--"+flag.Name, value)
				}
			}
		}
	}
	return words
}

// spell gives the words that parse to a value: one for each element of a list.
func spell(v reflect.Value) (words []string) {
	if v = reflect.Indirect(v); v.Kind() != reflect.Slice {
		return []string{fmt.Sprint(v.Interface())}
	}
	for i := range v.Len() {
		words = append(words, spell(v.Index(i))...)
	}
	return words
}

func groupOf(f *kong.Flag) string {
	if f.Group == nil {
		return ""
	}
	return f.Group.Key
}
