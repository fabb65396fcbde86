//go:build linux

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"text/tabwriter"

	"github.com/proctor-qa/proctor/bench/internal/measure"
	"github.com/proctor-qa/proctor/store"
)

// site has a finding for each dead link on each page.
type site struct {
	pages, deadLinks int
	// distinct gives each page dead links of its own.
	distinct bool
	// version is part of each dead link's address, so raising it fixes all findings and makes as many new ones.
	version atomic.Int32
}

func serve(s *site) *httptest.Server {
	const head = "<!doctype html><title>%s</title><meta name=description content=Words><body>"
	routes := http.NewServeMux()
	routes.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, head, "Home")
		for i := range s.pages {
			_, _ = fmt.Fprintf(w, "<a href=/page/%d>Page</a>", i)
		}
	})
	routes.HandleFunc("/page/{number}", func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, head, r.URL.Path)
		folder := "all"
		if s.distinct {
			folder = r.PathValue("number")
		}
		for i := range s.deadLinks {
			_, _ = fmt.Fprintf(w, "<a href=/archive/%s/article-%d-%d.html>Gone</a>", folder, s.version.Load(), i)
		}
	})
	return httptest.NewServer(routes)
}

func measureDisk(dir string) error {
	return inRounds(dir, []*site{{pages: 200, deadLinks: 100}, {pages: 200, deadLinks: 100, distinct: true}}, 4)
}

func measureMemory(dir string) error {
	return inRounds(dir, []*site{{pages: 2000, deadLinks: 100}, {pages: 2000, deadLinks: 100, distinct: true}}, 1)
}

// inRounds checks each site once, then unchanged, then with all its findings replaced, and prunes every run.
func inRounds(dir string, sites []*site, unchanged int) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "findings\tproblems\tround\tadded kB\tCPU s\tlargest process MB\tboth MB\tsum of RSS")
	for _, s := range sites {
		u, err := newUser(dir)
		if err != nil {
			return err
		}
		server := serve(s)
		defer server.Close()
		for round := range unchanged + 2 {
			name := "unchanged"
			if round == 0 {
				name = "first"
			} else if round > unchanged {
				name = "all replaced"
				s.version.Add(1)
			}
			before := u.bytes()
			usage, err := u.measure(store.Failed, "site", "check", server.URL, "--json")
			if err != nil {
				return err
			}
			result, err := u.store().Result("last")
			if err != nil {
				return err
			}
			_, _ = fmt.Fprintf(table, "%d\t%d\t%s\t%d\t%.1f\t%.0f\t%.0f\t%.0f\n",
				len(result.Findings), result.OpenProblems, name, (u.bytes()-before)/1000,
				usage.CPU.Seconds(), measure.Megabytes(usage.LargestKiB),
				measure.Megabytes(usage.PeakKiB), measure.Megabytes(usage.SummedKiB))
		}
		before := u.bytes()
		if err := u.do("run", "prune", "--keep", "0"); err != nil {
			return err
		}
		_, _ = fmt.Fprintf(table, "\t\tprune, from %d kB\t%d\t\t\t\t\n", before/1000, (u.bytes()-before)/1000)
	}
	return table.Flush()
}
