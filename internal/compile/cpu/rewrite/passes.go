package rewrite

import (
	"fmt"
	"strings"
)

// MergePasses joins a source as it is preprocessed for the host with the same
// as it is for the device, with __CUDA_ARCH__ defined. Kernels and __device__
// functions get their device bodies, and __host__ __device__ functions both.
func MergePasses(hostText, deviceText string) string {
	host, device := tokens(lex(hostText)), newSource(deviceText, Options{})
	if !host.pairBrackets() || !device.pairBrackets() {
		return hostText
	}
	device.declarations()

	braces, hostNames := map[location][]int{}, map[string]bool{}
	for i, t := range host {
		if t.text == "{" && !t.system {
			braces[t.location()] = append(braces[t.location()], i)
		}
		if host.at(i+1) == "(" && !t.system {
			hostNames[t.text] = true
		}
	}
	var deviceOnly string // functions that the host pass has not heard of
	for _, f := range device.functions {
		open := f.body.start - 1
		if device.tokens[open].system {
			continue
		}
		twins := braces[device.tokens[open].location()]
		n := device.bracesBefore(open)
		if n >= len(twins) || host.at(twins[n]-1) != device.at(open-1) {
			if !hostNames[f.name] && f.inNamespace {
				deviceOnly += device.original(span{f.head.start, f.body.end + 1})
			}
			continue
		}
		twin := twins[n]
		if start := host.declarationStart(twin); deviceOnly != "" && f.inNamespace {
			host.before(start, deviceOnly+host[start].marker())
			deviceOnly = ""
		}
		body := device.original(span{open, f.body.end + 1})
		whole := span{twin, host.next(twin)}
		switch {
		case body == host.original(whole):
		case device.contains(f.head, set("__host__")):
			host.after(twin, " if (!__builtin_is_constant_evaluated() && __hiploader::in_kernel())"+body+" else {"+host[twin].marker())
			host.after(whole.end-1, "}")
		default:
			host.erase(whole)
			host.replace(twin, body+host[twin].marker())
		}
	}
	return host.String()
}

type location struct {
	file string
	line int32
}

func (t token) location() location { return location{t.file, t.line} }

// marker makes what follows it count as being on the token's line.
func (t token) marker() string { return fmt.Sprintf("\n# %d %s\n", t.line, t.file) }

// bracesBefore counts those that open earlier on the same line.
func (ts tokens) bracesBefore(i int) (count int) {
	for j := i - 1; j >= 0 && ts[j].location() == ts[i].location(); j-- {
		if ts[j].text == "{" {
			count++
		}
	}
	return count
}

// original is a span as it was before any rewrite, with its lines.
func (ts tokens) original(s span) string {
	var text strings.Builder
	text.WriteString(ts[s.start].marker() + ts[s.start].text)
	for _, t := range ts[s.start+1 : s.end] {
		text.WriteString(t.lead + t.text)
	}
	return text.String()
}
