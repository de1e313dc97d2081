package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/compile/cache"
)

type cacheCommand struct {
	Action string `arg:"" optional:"" enum:"show,clean" default:"show" help:"Show the cache, or clean it."`
}

func (*cacheCommand) Help() string {
	return `The cache is in LOADER_CACHE, or else in your cache folder. It holds at most LOADER_CACHE_LIMIT, by default 1GiB.
Clean removes compiled code, and no other file.`
}

func (c *cacheCommand) Run(a *app) (err error) {
	state := struct {
		Schema int           `json:"schema"`
		Status report.Status `json:"status"`
		Dir    string        `json:"dir"`
		cache.Usage
		Limit   int64        `json:"limit_bytes"`
		Removed *cache.Usage `json:"removed,omitempty"`
	}{Schema: report.Schema, Status: report.Pass, Dir: compile.DefaultCacheDir()}
	if state.Dir == "" {
		return errors.New("there is no cache: set LOADER_CACHE or HOME")
	}
	if state.Limit, err = cache.Limit(); err != nil {
		return err
	}
	store := cache.In(state.Dir)
	if c.Action == "clean" {
		removed, err := store.Clean()
		if err != nil {
			return err
		}
		state.Removed = &removed
	}
	if state.Usage, err = store.Usage(); err != nil {
		return err
	}
	return a.print(state, func(w io.Writer) {
		if state.Removed != nil {
			fmt.Fprintf(w, "%s: removed %s\n", report.Text(state.Dir), spellUsage(*state.Removed))
		} else {
			fmt.Fprintf(w, "%s: %s of at most %s\n", report.Text(state.Dir), spellUsage(state.Usage), humanize.IBytes(uint64(state.Limit)))
		}
	})
}

func spellUsage(u cache.Usage) string {
	return english.Plural(u.Entries, "entry", "entries") + ", " + humanize.IBytes(uint64(u.Bytes))
}
