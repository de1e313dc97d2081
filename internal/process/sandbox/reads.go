package sandbox

// ReadRefusal is the Hint for the first of the files that exists but may not be
// read under the rules, or "". It serves a host that reads on a process's behalf.
func (r *Rules) ReadRefusal(files []string) string {
	var readable []string
	for _, path := range r.Read {
		readable = append(readable, resolve(path))
	}
	for _, file := range files {
		if target := resolve(file); target != "" && !within(target, readable) {
			return Hint(string(refusedRead) + target)
		}
	}
	return ""
}
