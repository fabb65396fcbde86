// Package app joins the settings, the store, the model and the coders for
// everything that the commands and the screens do.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/internal/config"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/provider"
	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// App is one process's view of proctor.
type App struct {
	Settings config.Settings
	Store    *store.Store
	// Learned holds the secrets that checks have captured, which every Masker hides from then on.
	Learned redact.Learned
}

// Open loads the settings. It does not touch the store yet.
func Open() (*App, error) {
	settings, err := config.Load()
	if err != nil {
		// The message may quote a broken api_key line.
		return nil, BadInputf("%s", redact.New(nil).Mask(err.Error()))
	}
	for name := range settings.Coders {
		if err := CheckCoderName(name); err != nil {
			return nil, fmt.Errorf("%s, under coders: %w", settings.File(), err)
		}
	}
	return &App{Settings: settings, Store: store.Open(settings.DataDir)}, nil
}

// Model returns the supervisor, masked for project p: the configured provider,
// else the first signed-in coder. With neither, the error is provider.ErrNotSetUp.
func (a *App) Model(ctx context.Context, p store.Project) (llm.Model, error) {
	return a.maskedModel(ctx, a.Settings, p)
}

// UnmaskedModel is Model for requests that must go exactly as they were approved. A model that is only not
// ready comes with its error.
func (a *App) UnmaskedModel(ctx context.Context) (llm.Model, error) {
	return a.supervisor(ctx, a.Settings)
}

// Judge is Model for the model that judges, which may have settings of its own.
func (a *App) Judge(ctx context.Context, p store.Project) (llm.Model, error) {
	model, err := a.maskedModel(ctx, a.Settings.ForJudge(), p)
	if err != nil && a.Settings.HasOwnJudge() {
		err = fmt.Errorf("the judge's model (its own settings are under judge, or start with PROCTOR_JUDGE_): %w", err)
	}
	return model, err
}

func (a *App) maskedModel(ctx context.Context, settings config.Settings, p store.Project) (llm.Model, error) {
	model, err := a.supervisor(ctx, settings)
	if err != nil {
		return nil, err
	}
	return llm.Masked(model, a.Masker(p).Mask), nil
}

func (a *App) supervisor(ctx context.Context, settings config.Settings) (llm.Model, error) {
	if name := strings.ToLower(settings.Provider); slices.Contains(coder.Names(), name) {
		return coder.ReadySupervisor(ctx, name, settings)
	}
	client, err := provider.New(settings)
	if err == nil {
		return client, client.Ready()
	}
	if !errors.Is(err, provider.ErrNotSetUp) {
		return nil, BadInput(err)
	}
	for _, name := range coder.Names() {
		if model, unfit := coder.ReadySupervisor(ctx, name, settings); unfit == nil {
			return model, nil
		}
	}
	return nil, err
}

// CoderName applies the order of choice: the flag, the environment, the
// project, then config.yaml. Empty means the first that is ready.
func (a *App) CoderName(flag string, p store.Project) (string, error) {
	name := strings.ToLower(cmp.Or(flag, os.Getenv("PROCTOR_CODER"), p.Coder, a.Settings.Coder))
	return name, CheckCoderName(name)
}

// CheckCoderName refuses a name that is neither empty nor a coder's.
func CheckCoderName(name string) error {
	if name != "" && !slices.Contains(coder.Names(), name) {
		return BadInputf("there is no coder %q; use one of %s", name, strings.Join(coder.Names(), ", "))
	}
	return nil
}

// Coder returns the named coder if it is ready; with no name, the first that is.
func (a *App) Coder(ctx context.Context, name string) (coder.Coder, error) {
	if name != "" {
		c, err := coder.New(name, a.Settings)
		if err != nil {
			return nil, err
		}
		return c, c.Ready(ctx)
	}
	for _, name := range coder.Names() {
		if c, err := a.Coder(ctx, name); err == nil {
			return c, nil
		}
	}
	return nil, errors.New("no coder is ready; `proctor doctor` says how to set one up")
}

// Safe returns the function that all text passes through before it is stored or
// shown for project p. Escapes go first, because colour codes can split a secret.
func (a *App) Safe(p store.Project) func(raw string) string {
	masker := a.Masker(p)
	return func(raw string) string { return masker.Mask(text.Clean(raw)) }
}

type inputError struct{ error }

func (e inputError) Unwrap() error { return e.error }

// BadInput marks err, unless nil, as the user's to correct: exit code 2.
func BadInput(err error) error {
	if err == nil {
		return nil
	}
	return inputError{err}
}

// BadInputf is BadInput of fmt.Errorf.
func BadInputf(format string, args ...any) error { return inputError{fmt.Errorf(format, args...)} }

// IsBadInput reports whether err is about what the user gave or named.
func IsBadInput(err error) bool {
	return errors.As(err, new(inputError)) ||
		errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrAmbiguous) || errors.Is(err, store.ErrConflict)
}
