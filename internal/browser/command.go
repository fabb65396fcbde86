package browser

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/proctor-qa/proctor/internal/browser/client"
	"github.com/proctor-qa/proctor/internal/text"
)

//go:embed help.txt
var help string

const (
	defaultTimeout = 10 * time.Second
	maxTimeout     = 10 * time.Minute
	// hangLimit is the time that a command gets beyond its timeout, for the page to load and settle.
	hangLimit = loadLimit + 5*time.Second
)

// command is one parsed call of `browser`, with the output that it has printed so far.
type command struct {
	name string
	spec commandSpec
	// targets and args are the operands, in order.
	targets     []locator
	args        []string
	dir         string
	switches    []string
	sessionName string
	dialogs     dialogChoice
	timeout     time.Duration

	step    *Step
	session *session
	tab     *tab
	output  strings.Builder
}

// commandSpec defines a command. Its usage is also its grammar: [optional], repeated..., and --switches.
type commandSpec struct {
	usage string
	run   func(*command, context.Context) error
}

func commandSpecs() map[string]commandSpec {
	return map[string]commandSpec{
		"help":       {},
		"open":       {"URL [--insecure]", (*command).open},
		"back":       {"", (*command).back},
		"reload":     {"", (*command).reload},
		"url":        {"", (*command).url},
		"resize":     {"WIDTH HEIGHT", (*command).resize},
		"tabs":       {"", (*command).listTabs},
		"tab":        {"N", (*command).switchTab},
		"snapshot":   {"[TARGET]", (*command).snapshot},
		"text":       {"[TARGET]", (*command).text},
		"value":      {"TARGET", (*command).value},
		"count":      {"TARGET", (*command).count},
		"wait":       {"TARGET [--gone]", (*command).wait},
		"errors":     {"", (*command).listErrors},
		"downloads":  {"", (*command).listDownloads},
		"screenshot": {"[TARGET] [--full]", (*command).screenshot},
		"eval":       {"SCRIPT", (*command).eval},
		"click":      {"TARGET [--double] [--right]", (*command).click},
		"hover":      {"TARGET", (*command).hover},
		"scroll":     {"DIRECTION [TARGET]", (*command).scroll},
		"check":      {"TARGET", (*command).setChecked},
		"uncheck":    {"TARGET", (*command).setChecked},
		"fill":       {"TARGET TEXT", (*command).fill},
		"select":     {"TARGET OPTION...", (*command).selectOptions},
		"press":      {"KEY...", (*command).press},
		"upload":     {"TARGET FILE...", (*command).upload},
		"drag":       {"TARGET TARGET", (*command).drag},
	}
}

// readOnlyCommands are not meant to change the page, so their failure is not counted as a failed action.
var readOnlyCommands = strings.Fields("url tabs snapshot text value count wait errors downloads screenshot eval")

func parseCommand(request client.Request) (*command, error) {
	c := &command{dir: request.Dir, timeout: defaultTimeout}
	words, err := c.parseOptions(request.Args)
	if err != nil {
		return nil, err
	}
	if len(words) == 0 || slices.Contains([]string{"help", "--help", "-h"}, words[0]) ||
		slices.Equal(words[1:], []string{"--help"}) {
		return &command{name: "help"}, nil
	}
	c.name = words[0]
	spec, known := commandSpecs()[c.name]
	if !known {
		return nil, fmt.Errorf("there is no command %q\n\n%s", c.name, strings.TrimSpace(help))
	}
	c.spec = spec
	return c, c.parseOperands(words[1:])
}

// parseOptions reads the options that every command has, and returns the other words. An unknown option counts as a
// word, so that any text can be typed into a field.
func (c *command) parseOptions(args []string) (words []string, err error) {
	var timeout string
	options := map[string]*string{
		"--session": &c.sessionName, "--dialog": &c.dialogs.choice, "--answer": &c.dialogs.answer, "--timeout": &timeout,
	}
	for i := 0; i < len(args); i++ {
		name, value, joined := strings.Cut(args[i], "=")
		switch option := options[name]; {
		case args[i] == "--" && i < len(args)-1:
			words = append(words, args[i+1:]...)
			i = len(args)
		case option == nil:
			words = append(words, args[i])
		case joined:
			*option = value
		case i == len(args)-1:
			return nil, fmt.Errorf("%s needs a value", name)
		default:
			i++
			*option = args[i]
		}
	}
	if c.dialogs.answer != "" && c.dialogs.choice == "" {
		c.dialogs.choice = "accept"
	}
	if !slices.Contains([]string{"", "accept", "dismiss"}, c.dialogs.choice) {
		return nil, fmt.Errorf("--dialog is accept or dismiss, not %q", c.dialogs.choice)
	}
	if timeout != "" {
		c.timeout, err = time.ParseDuration(timeout)
		if err != nil || c.timeout < 0 || c.timeout > maxTimeout {
			return nil, fmt.Errorf("--timeout takes a time of up to 10m, such as 30s, not %q", timeout)
		}
	}
	return words, nil
}

func (c *command) parseOperands(words []string) error {
	grammar := strings.Fields(c.spec.usage)
	words = slices.DeleteFunc(words, func(word string) bool {
		isSwitch := strings.HasPrefix(word, "--") && slices.Contains(grammar, "["+word+"]")
		if isSwitch {
			c.switches = append(c.switches, word)
		}
		return isSwitch
	})
	usageErr := errors.New(strings.TrimSpace("usage: browser "+c.name+" "+c.spec.usage) +
		"; quote each operand as one word")
	var targets []string
	for _, operand := range grammar {
		switch {
		case strings.HasPrefix(operand, "[") && (len(words) == 0 || strings.HasPrefix(operand, "[--")):
		case len(words) == 0:
			return usageErr
		case strings.Contains(operand, "TARGET"):
			targets = append(targets, words[0])
			words = words[1:]
		case strings.HasSuffix(operand, "..."):
			c.args = append(c.args, words...)
			words = nil
		default:
			c.args = append(c.args, words[0])
			words = words[1:]
		}
	}
	if len(words) > 0 {
		return usageErr
	}
	for _, written := range targets {
		target, err := parseTarget(written)
		if err != nil {
			return err
		}
		c.targets = append(c.targets, target)
	}
	return nil
}

func (c *command) hasSwitch(name string) bool { return slices.Contains(c.switches, name) }

func (c *command) browser() *Browser { return c.session.browser }

func (c *command) print(lines ...string) {
	for _, line := range lines {
		c.output.WriteString(line + "\n")
	}
}

func (c *command) execute(ctx context.Context) error {
	s := c.session
	ctx, release, err := s.acquire(ctx)
	if err != nil {
		return err
	}
	defer release()
	limit := c.timeout + hangLimit
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the page did not respond within %s", limit))
	defer cancel()
	s.locked(func() { s.dialogs = c.dialogs })
	defer s.locked(func() { s.dialogs = dialogChoice{} })

	if err = c.selectTab(ctx); err == nil {
		err = c.spec.run(c, ctx)
	}
	if s.alive.Err() != nil {
		return ErrCrashed
	}
	if err != nil {
		// The recent events may explain the failure.
		c.print(s.takeEvents()...)
	}
	return err
}

// selectTab sets c.tab. A copied session loads its saved page only now, when a command needs it.
func (c *command) selectTab(ctx context.Context) (err error) {
	s := c.session
	resume := s.currentTab() == nil && c.name != "open"
	if resume && s.saved.address == "" && c.name != "resize" {
		return ErrNoPage
	}
	c.tab, err = s.ensureTab(ctx)
	if err != nil || !resume || s.saved.address == "" {
		return err
	}
	if _, err := c.tab.navigate(ctx, s.saved.address); err != nil {
		return fmt.Errorf("cannot go on at %s: %w", text.Line(s.saved.address), err)
	}
	return nil
}
