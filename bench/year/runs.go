//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/proctor-qa/proctor/store"
)

const (
	storedRuns, findingsPerRun = 10_000, 5
	flowSteps                  = 10
)

// kinds are the runs that are timed, each in a project of that name.
var kinds = []struct {
	project string
	want    store.Status
	args    []string
}{
	{"requests", store.Passed, []string{"run", "start", "requests"}},
	{"commands", store.Passed, []string{"run", "start", "commands"}},
	{"site", store.Failed, []string{"site", "check", "site"}},
}

func compareStores(dir string) error {
	server := serve(&site{pages: 10, deadLinks: 2})
	defer server.Close()
	empty, emptyErr := withProjects(dir, server.URL)
	full, fullErr := withProjects(dir, server.URL)
	if err := errors.Join(emptyErr, fullErr); err != nil {
		return err
	}
	if err := fill(full.store()); err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "run\tCPU ms, empty\tfull\tratio\twall ms, empty\tfull\tratio")
	for _, kind := range kinds {
		var cpu, wall [2][]time.Duration
		for range *rounds {
			for i, u := range []user{empty, full} {
				usage, err := u.measure(kind.want, kind.args...)
				if err != nil {
					return err
				}
				cpu[i] = append(cpu[i], usage.CPU)
				wall[i] = append(wall[i], usage.Wall)
			}
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\n", kind.project, compare(cpu), compare(wall))
	}
	return table.Flush()
}

func compare(times [2][]time.Duration) string {
	median := func(times []time.Duration) float64 {
		slices.Sort(times)
		return times[len(times)/2].Seconds() * 1000
	}
	empty := median(times[0])
	full := median(times[1])
	return fmt.Sprintf("%.0f\t%.0f\t%.2f", empty, full, full/empty)
}

func withProjects(dir, url string) (user, error) {
	u, err := newUser(dir)
	for name, check := range map[string]string{"requests": "http: GET " + url + "/page/0", "commands": "run: 'true'"} {
		var flow strings.Builder
		flow.WriteString("goal: It holds\nsteps:\n")
		for i := range flowSteps {
			fmt.Fprintf(&flow, "  - {id: s%d, title: Step %[1]d, checks: [{%s}]}\n", i, check)
		}
		file := u.path(name + ".yaml")
		err = errors.Join(err, os.WriteFile(file, []byte(flow.String()), 0o600),
			u.do("project", "new", "--name", name, "--flow-file", file))
	}
	return u, errors.Join(err, u.do("project", "new", "--name", "site"), u.do("site", "set", "site", "url="+url))
}

// fill gives the projects of the two flows their past. Half of the runs are of the flow itself, and
// fix what the one before found in its steps. The others are site checks, whose findings stay open.
func fill(s *store.Store) error {
	for _, kind := range kinds[:2] {
		project, err := s.Project(kind.project)
		if err != nil {
			return err
		}
		var open []store.Finding
		for i := range storedRuns / 2 {
			if i%2 == 0 {
				open, err = addRun(s, project, store.KindFlow, open)
			} else {
				_, err = addRun(s, project, store.KindSite, nil)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func addRun(s *store.Store, project store.Project, kind store.Kind, fixed []store.Finding) ([]store.Finding, error) {
	run := store.Run{
		ID: store.NewID(), Kind: kind, ProjectID: project.ID,
		ProjectName: project.Name, Status: store.Running, Started: time.Now(),
	}
	var steps []store.Step
	for i := range flowSteps {
		steps = append(steps,
			store.Step{ID: fmt.Sprint("s", i), Number: i +
				1, Visit: 1, Title: fmt.Sprint("Step ", i), Status: store.Failed, Started: run.Started, Ended: run.Started})
	}
	var findings []store.Finding
	for _, step := range steps[:findingsPerRun] {
		id := store.FindingID(project.ID, run.ID, step.ID)
		findings = append(findings, store.Finding{
			ID: id, Step: step.ID, Severity: store.High, Title: "The order " + id + " has the wrong total",
			Expected: "The total is 25.00", Actual: "The total is 20.00", Hint: "Add the second line of the order to its total.",
		})
	}
	recorder, err := s.Begin(run, steps, store.Detail{})
	if err != nil {
		return nil, err
	}
	defer recorder.Close()
	findings, err = recorder.Save(run, nil, findings)
	if err != nil {
		return nil, err
	}
	run.Status = store.Failed
	run.Ended = time.Now()
	return findings, recorder.Finish(run, store.Detail{Fixed: fixed})
}
