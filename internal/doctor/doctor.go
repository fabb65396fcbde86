// Package doctor says what is ready for a run, and how to mend what is not.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/browser"
	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/repo"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// Item is one thing that was looked at.
type Item struct {
	Name  string `json:"name"`
	Ready bool   `json:"ready"`
	// Detail is what was found, with the remedy if it is not ready.
	Detail string `json:"detail"`
}

// Report is the state of this machine.
type Report struct {
	// Ready means that a plan in plain words can be run: all is ready but, at most, the browser and some of the coders.
	Ready bool     `json:"ready"`
	Items []Item   `json:"items"`
	Notes []string `json:"notes"`
}

// Examine looks at git, the store, the sandbox, the model, each coder and the browser. It calls no model.
func Examine(ctx context.Context, a *app.App) Report {
	type probe struct {
		name string
		look func() (string, error)
	}
	probes := []probe{
		{"git", func() (string, error) { return repo.GitLine(ctx, "/", "version") }},
		{"store", func() (string, error) { return a.Settings.DataDir, a.Store.Check() }},
		{"sandbox", lookAtSandbox},
		{"model", func() (string, error) { return lookAtModel(ctx, a) }},
	}
	essential := len(probes)
	for _, name := range coder.Names() {
		probes = append(probes, probe{name, func() (string, error) {
			_, err := a.Coder(ctx, name)
			return "ready", err
		}})
	}
	coders := len(probes)
	probes = append(probes, probe{"browser", func() (string, error) { return lookAtBrowser(ctx) }})

	report := Report{Items: make([]Item, len(probes)), Notes: []string{
		"In the sandbox sudo does not work, nor a forwarded ssh agent once its connection drops. A step that needs either is blocked.",
		"Nothing stops what curl, ssh or a database client does to another system.",
		"Settings: " + a.Settings.File(),
	}}
	mask := a.Masker(store.Project{}).Mask
	var group sync.WaitGroup
	for i, p := range probes {
		group.Go(func() {
			detail, err := p.look()
			if err != nil {
				detail = err.Error()
			}
			report.Items[i] = Item{Name: p.name, Ready: err == nil, Detail: mask(text.Line(detail))}
		})
	}
	group.Wait()
	chosen, err := a.CoderName("", store.Project{})
	if err != nil {
		report.Items = append(report.Items, Item{Name: "coder", Detail: err.Error()})
	}
	report.Ready = !slices.ContainsFunc(report.Items[:essential], func(i Item) bool { return !i.Ready }) &&
		slices.ContainsFunc(report.Items[essential:coders], func(i Item) bool { return i.Ready && (chosen == "" || chosen == i.Name) })
	return report
}

func lookAtSandbox() (string, error) {
	switch level, why := sandbox.Detect(); level {
	case sandbox.None:
		return "", fmt.Errorf("none: %s; runs need --no-sandbox", why)
	case sandbox.Landlock:
		return fmt.Sprintf("%s: contents and names cannot change, and changed modes are detected afterwards (%s)", level, why), nil
	default:
		return string(level) + ": steps cannot change the repositories", nil
	}
}

func lookAtModel(ctx context.Context, a *app.App) (string, error) {
	model, err := a.Model(ctx, store.Project{})
	if errors.Is(err, llm.ErrNotSetUp) {
		return "", fmt.Errorf("%w. Pinned flows and site checks work without one", err)
	}
	if err != nil {
		return "", err
	}
	info := model.Info()
	return fmt.Sprintf("%s through %s, with a context of %d tokens", info.Name, info.Provider, info.ContextTokens), nil
}

// lookAtBrowser starts Chromium as a run would.
func lookAtBrowser(ctx context.Context) (string, error) {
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
	b, err := browser.New(browser.Options{Policy: sandbox.Policy{Level: level, RunDir: temp, TempDir: temp}, Env: sandbox.Environment(nil), Mask: text.Clean})
	if err != nil {
		return "", err
	}
	defer b.Close()
	description, err := b.Describe(ctx)
	return program + ": " + description, err
}
