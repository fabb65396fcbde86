// Package doctor reports whether this machine is ready for a run, and how to set up what is missing.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/browser"
	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/provider"
	"github.com/proctor-qa/proctor/internal/repo"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

const (
	modelItem     = "model"
	judgeItem     = "judge"
	untriedPrefix = "not tried: "
)

// Item is the result of examining one thing, such as git or a coder.
type Item struct {
	Name  string `json:"name"`
	Ready bool   `json:"ready"`
	// Untried means that it is set up, but that only a model call can show that it works.
	Untried bool `json:"untried,omitempty"`
	// Detail is what was found, with the remedy if it is not ready.
	Detail string `json:"detail"`
}

// Report is the state of this machine.
type Report struct {
	// Ready means that a plan in plain words should run. The browser and all coders but one may still be missing.
	Ready bool     `json:"ready"`
	Items []Item   `json:"items"`
	Notes []string `json:"notes"`
	// Live is set after a live check.
	Live *Live `json:"live,omitempty"`
}

// Examine probes git, the store, the sandbox, the model, each coder and the browser. It calls no model. coderFlag may
// name the coder that has to be ready.
func Examine(ctx context.Context, a *app.App, coderFlag string) Report {
	type probe struct {
		name string
		run  func() (string, error)
	}
	probes := []probe{
		{"git", func() (string, error) { return repo.GitLine(ctx, "/", "version") }},
		{"store", func() (string, error) { return a.Settings.DataDir, a.Store.Check() }},
		{"sandbox", probeSandbox},
		{modelItem, func() (string, error) { return describeModel(a.Model(ctx, store.Project{})) }},
	}
	if a.Settings.HasOwnJudge() {
		probes = append(probes, probe{judgeItem, func() (string, error) {
			return describeModel(a.Judge(ctx, store.Project{}))
		}})
	}
	essential := len(probes)
	coderNotes := make([][]string, len(coder.Names()))
	for i, name := range coder.Names() {
		probes = append(probes, probe{name, func() (string, error) {
			_, status, err := inspectCoder(ctx, a, name)
			coderNotes[i] = status.Notes
			return strings.TrimPrefix(status.Version+", paid by "+status.Payer, ", "), err
		}})
	}
	coders := len(probes)
	probes = append(probes, probe{"browser", func() (string, error) { return probeBrowser(ctx) }})

	report := Report{Items: make([]Item, len(probes)), Notes: []string{
		"In the sandbox sudo does not work, nor a forwarded ssh agent once its connection drops. A step that needs either is blocked.",
		"Nothing stops what curl, ssh or a database client does to another system.",
	}}
	mask := a.Masker(store.Project{}).Mask
	var group sync.WaitGroup
	for i, p := range probes {
		group.Go(func() {
			detail, err := p.run()
			untried := err == nil && (p.name == modelItem || p.name == judgeItem || slices.Contains(coder.Names(), p.name))
			if err != nil {
				detail = err.Error()
			} else if untried {
				detail = untriedPrefix + detail
			}
			report.Items[i] = Item{Name: p.name, Ready: err == nil, Untried: untried, Detail: mask(text.Line(detail))}
		})
	}
	group.Wait()
	for _, note := range slices.Concat(coderNotes...) {
		report.Notes = append(report.Notes, mask(note))
	}
	report.Notes = append(report.Notes, "Settings: "+a.Settings.File())
	chosen, err := a.CoderName(coderFlag, store.Project{})
	if err != nil {
		report.Items = append(report.Items, Item{Name: "coder", Detail: err.Error()})
	}
	report.Ready = !slices.ContainsFunc(report.Items[:essential], func(i Item) bool { return !i.Ready }) &&
		slices.ContainsFunc(report.Items[essential:coders], func(i Item) bool {
			return i.Ready && (chosen == "" || chosen == i.Name)
		})
	return report
}

// AddLive adds the outcome of a live check to the report. The report stays ready only if that check passed.
func (r *Report) AddLive(live Live) {
	r.Live = &live
	r.Ready = r.Ready && live.Passed
	outcomes := map[string]Item{modelItem: live.Checks[0], live.Coder: live.Checks[1]}
	if live.Checks[0].Ready && live.Checks[1].Ready {
		outcomes[judgeItem] = live.Checks[2]
	}
	for i, item := range r.Items {
		if outcome, tried := outcomes[item.Name]; tried && item.Untried {
			r.Items[i] = Item{Name: item.Name, Ready: outcome.Ready, Detail: strings.TrimPrefix(item.Detail, untriedPrefix)}
		}
	}
}

func inspectCoder(ctx context.Context, a *app.App, name string) (coder.Coder, coder.Status, error) {
	c, err := a.Coder(ctx, name)
	if err != nil {
		return nil, coder.Status{}, err
	}
	status, err := a.CoderStatus(ctx, c, store.Project{})
	return c, status, err
}

func probeSandbox() (string, error) {
	switch level, why := sandbox.Detect(); level {
	case sandbox.None:
		return "", fmt.Errorf("none: %s; runs need --no-sandbox", why)
	case sandbox.Landlock:
		return fmt.Sprintf("%s: contents and names cannot change, and changed modes are detected afterwards (%s)",
			level, why), nil
	case sandbox.MountAlone:
		return fmt.Sprintf("%s: steps cannot change the repositories (%s)", level, why), nil
	default:
		return string(level) + ": steps cannot change the repositories", nil
	}
}

func describeModel(model llm.Model, err error) (string, error) {
	if errors.Is(err, provider.ErrNotSetUp) {
		return "", fmt.Errorf("%w. Pinned flows and site checks work without one", err)
	}
	if err != nil {
		return "", err
	}
	info := model.Info()
	return fmt.Sprintf("%s through %s, with a context of %d tokens, paid by %s",
		info.Name, info.Provider, info.ContextTokens, info.Payer), nil
}

// probeBrowser starts Chromium as a run would.
func probeBrowser(ctx context.Context) (string, error) {
	program, err := browser.Find()
	if err != nil {
		return "", fmt.Errorf("%w. Only steps in a browser and site --render need one", err)
	}
	temp, err := os.MkdirTemp("/tmp", "proctor-doctor-")
	if err != nil {
		return "", err
	}
	defer func() { _ = disk.RemoveTree(temp) }()
	level, _ := sandbox.Detect()
	b, err := browser.New(browser.Options{
		Policy: sandbox.Policy{Level: level, RunDir: temp, TempDir: temp}, Env: sandbox.Environment(nil), Mask: text.Clean,
	})
	if err != nil {
		return "", err
	}
	defer b.Close()
	description, err := b.Describe(ctx)
	return program + ": " + description, err
}
