package main

import (
	"bufio"
	"io"

	"github.com/hiploader/hiploader/cmd/loader/internal/inspect"
	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/host/report"
)

type inspectCommand struct {
	File string `arg:"" help:"A code object, an offload bundle, a fatbin, PTX or a shared library."`
}

func (*inspectCommand) Help() string {
	return `Nothing in the file is run. With --json it also gives lowered names, offsets and name expressions.

Examples:

	loader inspect kernels.co
	loader inspect libmine.so --json`
}

func (c *inspectCommand) Run(a *app) error {
	file, err := inspect.Read(c.File)
	if err != nil {
		return err
	}
	description := struct {
		Schema int           `json:"schema"`
		Status report.Status `json:"status"`
		Path   string        `json:"file"`
		*codeobject.File
	}{report.Schema, report.Pass, c.File, file}
	return a.print(description, func(w io.Writer) {
		buffered := bufio.NewWriter(w)
		defer buffered.Flush()
		inspect.Write(buffered, c.File, file)
	})
}
