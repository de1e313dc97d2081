package pluginpb

import "github.com/hiploader/hiploader/hip/driver"

// NewSource is a program as it is sent. Its texts are bytes, since a string would have to be UTF-8.
func NewSource(p driver.Program) *Source {
	s := &Source{File: p.File, Text: []byte(p.Source), Headers: map[string][]byte{}, Names: p.Names, Options: p.Options}
	for name, text := range p.Headers {
		s.Headers[name] = []byte(text)
	}
	return s
}

// Program undoes NewSource.
func (s *Source) Program() driver.Program {
	p := driver.Program{File: s.GetFile(), Source: string(s.GetText()), Headers: map[string]string{}, Names: s.GetNames(), Options: s.GetOptions()}
	for name, text := range s.GetHeaders() {
		p.Headers[name] = string(text)
	}
	return p
}
