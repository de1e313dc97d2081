package rewrite

// signIndexes makes the sum in `int i = blockIdx.x * blockDim.x + threadIdx.x` a
// signed one, which is what lets a loop over threads be vectorised. It gives the
// same value unless i overflows in the middle of a block.
func (s *source) signIndexes(f function) {
	for i, text := range s.in(f.body) {
		if text != "int" || s.at(i-1) == "unsigned" || s.at(i-1) == "long" || s.at(i-2) == "unsigned" || s.at(i+2) != "=" {
			continue
		}
		d, _ := s.declaration(span{i, s.find(i, ";")})
		for _, one := range d.declarators {
			plus := s.find(one.initialiser.start, "+", ",", ";")
			if one.pointer || one.initialiser.empty() || plus >= one.end {
				continue
			}
			left, right := span{one.initialiser.start + 1, plus}, span{plus + 1, one.end}
			if s.isBlockOffset(left) && s.isTerm(right) || s.isTerm(left) && s.isBlockOffset(right) {
				for _, term := range []span{left, right} {
					s.before(term.start, "__hiploader::as_signed(")
					s.after(term.end-1, ")")
				}
			}
		}
	}
}

// isTerm matches a number, a name, or a member such as threadIdx.x.
func (ts tokens) isTerm(s span) bool {
	return s.end == s.start+1 || s.end == s.start+3 && ts.at(s.start+1) == "."
}

// isBlockOffset matches blockIdx.x times a term, either way round.
func (ts tokens) isBlockOffset(s span) bool {
	if ts.at(s.start) == "(" && ts.next(s.start) == s.end {
		s = ts.inside(s.start)
	}
	times := ts.find(s.start, "*", ",", ";")
	return times < s.end && ts.isTerm(span{s.start, times}) && ts.isTerm(span{times + 1, s.end}) &&
		(ts.at(s.start) == "blockIdx" || ts.at(times+1) == "blockIdx")
}
