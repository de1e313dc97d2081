package argument

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/hiploader/hiploader/hip/codeobject"
)

// pointsToConst reports whether a parameter promises that its buffer stays as it is.
func pointsToConst(param codeobject.Type) bool {
	pointee, _, isPointer := strings.Cut(param.Spelling, "*")
	return isPointer && strings.Count(param.Spelling, "*") == 1 && !strings.Contains(pointee, "<") && slices.Contains(strings.Fields(pointee), "const")
}

// changedConstant says how the buffer of a const parameter differs from what it was given, if it does.
func (b *Binding) changedConstant(ctx context.Context, buf *buffer) (problem string, err error) {
	var mu sync.Mutex
	count, earliest, size, result := 0, buf.contents.Shape.Len(), buf.contents.Type.Size, b.result(ctx, buf)
	err = buf.contents.EachWith(ctx, result, func(given, found []byte, first int) {
		if bytes.Equal(found, given) {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		for at := 0; at < len(given); at += size {
			if !bytes.Equal(found[at:at+size], given[at:at+size]) {
				count, earliest = count+1, min(earliest, first+at/size)
			}
		}
	})
	if count == 0 || err != nil {
		return "", err
	}
	return fmt.Sprintf("argument %d is %s, but %s of its %s changed, the first at %s",
		buf.position+1, buf.constant, humanize.Comma(int64(count)), elements(buf.contents.Shape.Len()), buf.contents.Shape.Index(earliest)), nil
}

// changedConstants lists the const arguments that the code has written to.
func (b *Binding) changedConstants(ctx context.Context) (problems []string, err error) {
	for _, buf := range b.buffers {
		if buf.constant == "" {
			continue
		}
		problem, err := b.changedConstant(ctx, buf)
		if err != nil {
			return nil, err
		}
		if problem != "" {
			problems = append(problems, problem)
		}
	}
	return problems, nil
}
