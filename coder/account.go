package coder

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/text"
)

const probeLimit = 30 * time.Second

// Account is who pays for a coder's model calls.
type Account struct {
	// Payer completes "paid by ...". It never holds a key.
	Payer string
	// Subscription means that calls count against a plan's limits, and are not charged one by one.
	Subscription bool
	// overriddenSubscription names a subscription that is not used, because a key in the environment overrides it.
	overriddenSubscription string
}

// Status is what can be learned about a coder without calling a model.
type Status struct {
	Account
	// Version is empty for the builtin coder, and for a program that does not print one.
	Version string
	// Notes warn of the user's own settings for the program that work differently under proctor.
	Notes []string
}

// Inspect returns the status of a coder that is ready. Otherwise its error gives the cause and the remedy. env is
// the environment of a Place, whose variables may change the account.
func Inspect(ctx context.Context, c Coder, env []string) (Status, error) {
	switch c := c.(type) {
	case *externalCoder:
		if status := c.status.Load(); status != nil && !c.changesSignIn(env) {
			return *status, nil
		}
		return c.inspect(ctx, env)
	case *builtin:
		if err := c.Ready(ctx); err != nil {
			return Status{}, err
		}
		return Status{Account: Account{Payer: c.client.Info().Payer}}, nil
	}
	return Status{}, c.Ready(ctx)
}

func (a *externalCoder) Ready(ctx context.Context) error {
	status, err := a.inspect(ctx, nil)
	if err == nil {
		a.status.Store(&status)
	}
	return err
}

// changesSignIn reports whether env gives any of the sign-in's variables a different value.
func (a *externalCoder) changesSignIn(env []string) bool {
	usual := a.configFor(nil).signInEnv
	return slices.ContainsFunc(a.configFor(env).
		signInEnv, func(entry string) bool { return !slices.Contains(usual, entry) })
}

// A probe runs the program with the given arguments. API keys are left out of its environment.
type probe func(args ...string) (output string, exit int, err error)

func (a *externalCoder) inspect(ctx context.Context, env []string) (Status, error) {
	path, err := a.executable()
	if err != nil {
		return Status{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, probeLimit, fmt.Errorf("no answer in %s", probeLimit))
	defer cancel()
	s := a.configFor(env)
	profile := a.program.profile()
	// The probe runs outside any repository, so that the program does not load a repository's settings.
	place := Place{Dir: "/", Policy: sandbox.Policy{Level: sandbox.None}}
	place.Env = withoutVariables(slices.Concat(a.baseEnv(), s.signInEnv, profile.quietEnv), profile.apiKeyVariables)
	runProbe := func(args ...string) (string, int, error) {
		output := text.LimitedBuffer{Limit: 64 << 10}
		exit, err := place.run(ctx, append([]string{path}, args...), nil, &output)
		return text.Clean(output.String()), exit, err
	}

	status := Status{Notes: a.program.notes(s)}
	var versionProbe errgroup.Group
	versionProbe.Go(func() (err error) {
		status.Version, err = a.checkVersion(runProbe)
		return err
	})
	account, err := a.program.account(s, runProbe)
	versionErr := versionProbe.Wait()
	switch {
	case versionErr != nil:
		return Status{}, versionErr
	case err != nil:
		return Status{}, fmt.Errorf("cannot tell whether %s is signed in: %w", a.name, err)
	case account.Payer == "" && s.Subscription:
		return Status{},
			fmt.Errorf("%s is not signed in to a subscription, which coders.%[1]s.subscription asks for: run `%s`",
				a.name, profile.signInCommand)
	case account.Payer == "":
		return Status{}, fmt.Errorf("%s is not signed in: %s", a.name, profile.signInRemedy())
	case s.Subscription && !account.Subscription:
		return Status{},
			fmt.Errorf("coders.%s.subscription is set, but the calls would be paid by %s; remove one or the other",
				a.name, shortLine(account.Payer))
	case account.overriddenSubscription != "":
		account.Payer += fmt.Sprintf(", not by %s (to use that, set coders.%s.subscription: true in config.yaml)",
			account.overriddenSubscription, a.name)
	}
	account.Payer = shortLine(account.Payer)
	status.Account = account
	return status, nil
}

var versionLine = lazy.Regexp(`(?m)^(?:[\w-]+ )?(\d+\.\d+\.\d+)`)

// checkVersion returns the program's version, or an error if it is too old. A wrapper that prints no version is
// accepted.
func (a *externalCoder) checkVersion(runProbe probe) (string, error) {
	profile := a.program.profile()
	output, exit, err := runProbe("--version")
	if err == nil && exit != 0 {
		err = probeError(output, exit)
	}
	if err != nil {
		return "", fmt.Errorf("%s does not start: %w", a.name, err)
	}
	match := versionLine().FindStringSubmatch(output)
	switch {
	case match == nil:
		return "", nil
	// A build from source calls itself 0.0.0.
	case match[1] != "0.0.0" && slices.Compare(versionNumbers(match[1]), versionNumbers(profile.minVersion)) < 0:
		return "",
			fmt.Errorf("%s %s is too old: proctor needs %s or later; update it, for example with `npm install -g %s@latest`",
				a.name, match[1], profile.minVersion, profile.npmPackage)
	}
	return match[1], nil
}

func versionNumbers(version string) (numbers []int) {
	for part := range strings.SplitSeq(version, ".") {
		number, _ := strconv.Atoi(part)
		numbers = append(numbers, number)
	}
	return numbers
}

// keyAccount is the account of an API key in a variable. The programs prefer such a key to the account that they
// have stored.
func keyAccount(variable string, stored Account) Account {
	account := Account{Payer: "the API key in " + variable}
	if stored.Subscription {
		account.overriddenSubscription = stored.Payer
	}
	return account
}

// withHost adds to Payer the host to which the calls go, if address has one.
func (a Account) withHost(address string) Account {
	if u, err := url.Parse(address); err == nil && u.Host != "" && a.Payer != "" {
		a.Payer += ", at " + u.Host
	}
	return a
}

// withoutVariables returns env without the named variables.
func withoutVariables(env, names []string) []string {
	unwanted := sandbox.Select(env, names)
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return slices.Contains(unwanted, entry) })
}

// probeError describes a probe that ended in a way that could not be understood.
func probeError(output string, exit int) error {
	return fmt.Errorf("it ended with status %d: %s", exit, cmp.Or(shortLine(output), "no message"))
}
