package coder

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/text"
)

const probeLimit = 30 * time.Second

// Account is who pays for a coder's model calls.
type Account struct {
	// Payer completes "paid by ...". It never holds a key.
	Payer string
	// Subscription means that calls count against a plan's limits, and are not charged one by one.
	Subscription bool
	// unused names a subscription that a key in the environment takes the place of.
	unused string
}

// Status is what can be learned about a coder without calling a model.
type Status struct {
	Account
	// Version is empty if the coder is no program, or does not tell.
	Version string
	// Notes say how the user's own settings for the program fare under proctor.
	Notes []string
}

// Inspect returns the status of a coder that is ready, and otherwise the cause and
// its remedy. env is that of a Place, whose variables may change the account.
func Inspect(ctx context.Context, c Coder, env []string) (Status, error) {
	switch c := c.(type) {
	case *agent:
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

func (a *agent) Ready(ctx context.Context) error {
	status, err := a.inspect(ctx, nil)
	if err == nil {
		a.status.Store(&status)
	}
	return err
}

// changesSignIn reports whether env sets a variable of the sign-in to a value of its own.
func (a *agent) changesSignIn(env []string) bool {
	usual := a.setup(nil).signIn
	return slices.ContainsFunc(a.setup(env).signIn, func(entry string) bool { return !slices.Contains(usual, entry) })
}

// A probe runs the program with the given arguments, and without the keys in the environment.
type probe func(args ...string) (output string, exit int, err error)

func (a *agent) inspect(ctx context.Context, env []string) (Status, error) {
	path, err := a.path()
	if err != nil {
		return Status{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, probeLimit, fmt.Errorf("no answer in %s", probeLimit))
	defer cancel()
	s, facts := a.setup(env), a.program.profile()
	// Away from any repository, whose settings the program would load.
	place := Place{Dir: "/", Policy: sandbox.Policy{Level: sandbox.None}}
	place.Env = without(slices.Concat(a.environment(), s.signIn, facts.quiet), facts.apiKeyVariables)
	ask := func(args ...string) (string, int, error) {
		output := text.Capture{Limit: 64 << 10}
		exit, err := place.run(ctx, append([]string{path}, args...), nil, &output)
		return text.Clean(output.String()), exit, err
	}

	status := Status{Notes: a.program.notes(s)}
	var versionProbe errgroup.Group
	versionProbe.Go(func() (err error) {
		status.Version, err = a.version(ask)
		return err
	})
	account, err := a.program.account(s, ask)
	switch unfit := versionProbe.Wait(); {
	case unfit != nil:
		return Status{}, unfit
	case err != nil:
		return Status{}, fmt.Errorf("cannot tell whether %s is signed in: %w", a.name, err)
	case account.Payer == "" && s.Subscription:
		return Status{}, fmt.Errorf("%s is not signed in to a subscription, which coders.%[1]s.subscription asks for: run `%s`", a.name, facts.signInCommand)
	case account.Payer == "":
		return Status{}, fmt.Errorf("%s is not signed in: %s", a.name, facts.signInRemedy())
	case s.Subscription && !account.Subscription:
		return Status{}, fmt.Errorf("coders.%s.subscription is set, but the calls would be paid by %s; remove one or the other", a.name, brief(account.Payer))
	case account.unused != "":
		account.Payer += fmt.Sprintf(", not by %s (to use that, set coders.%s.subscription: true in config.yaml)", account.unused, a.name)
	}
	account.Payer = brief(account.Payer)
	status.Account = account
	return status, nil
}

var versionLine = regexp.MustCompile(`(?m)^(?:[\w-]+ )?(\d+\.\d+\.\d+)`)

// version refuses a program that is too old. A wrapper that tells no version is let through.
func (a *agent) version(ask probe) (string, error) {
	facts := a.program.profile()
	output, exit, err := ask("--version")
	if err == nil && exit != 0 {
		err = unexpected(output, exit)
	}
	if err != nil {
		return "", fmt.Errorf("%s does not start: %w", a.name, err)
	}
	match := versionLine.FindStringSubmatch(output)
	switch {
	case match == nil:
		return "", nil
	// A build from source calls itself 0.0.0.
	case match[1] != "0.0.0" && slices.Compare(versionNumbers(match[1]), versionNumbers(facts.oldest)) < 0:
		return "", fmt.Errorf("%s %s is too old: proctor needs %s or later; update it, for example with `npm install -g %s@latest`",
			a.name, match[1], facts.oldest, facts.npmPackage)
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

// keyAccount is a key in a variable, which the programs prefer to the account that they have stored.
func keyAccount(variable string, stored Account) Account {
	account := Account{Payer: "the API key in " + variable}
	if stored.Subscription {
		account.unused = stored.Payer
	}
	return account
}

// at adds the host of the address to which the calls go, if one is set.
func (a Account) at(address string) Account {
	if u, err := url.Parse(address); err == nil && u.Host != "" && a.Payer != "" {
		a.Payer += ", at " + u.Host
	}
	return a
}

// without returns env less the named variables.
func without(env, names []string) []string {
	unwanted := sandbox.Select(env, names)
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return slices.Contains(unwanted, entry) })
}

// unexpected describes a probe's answer that is neither yes nor no.
func unexpected(output string, exit int) error {
	return fmt.Errorf("it ended with status %d: %s", exit, cmp.Or(brief(output), "no message"))
}
