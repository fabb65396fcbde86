package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	markdown "github.com/yuin/goldmark/text"
	"go.yaml.in/yaml/v3"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/config"
	"github.com/proctor-qa/proctor/internal/site"
	"github.com/proctor-qa/proctor/internal/suite"
)

// proctorCalls returns the arguments of each call of proctor in a script. Every variable and $(...) stands for 1.
func proctorCalls(script string) (calls [][]string, err error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	variables := &expand.Config{Env: expand.FuncEnviron(func(name string) string {
		if name == "IFS" {
			return ""
		}
		return "1"
	})}
	variables.CmdSubst = func(out io.Writer, _ *syntax.CmdSubst) error {
		_, err := io.WriteString(out, "1")
		return err
	}
	for node := range syntax.Preorder(file) {
		call, isCall := node.(*syntax.CallExpr)
		if !isCall || len(call.Args) == 0 || call.Args[0].Lit() != "proctor" {
			continue
		}
		words, err := expand.Fields(variables, call.Args[1:]...)
		if err != nil {
			return nil, err
		}
		calls = append(calls, words)
	}
	return calls, nil
}

func findCommand(words []string) (*cobra.Command, []string, error) {
	root := newRoot(discarded)
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	cmd, rest, err := root.Find(words)
	cmd.InitDefaultHelpFlag()
	return cmd, rest, err
}

// checkScript holds each call of proctor against the command's flags and arguments.
func checkScript(script string) error {
	calls, err := proctorCalls(script)
	if err != nil {
		return err
	}
	for _, words := range calls {
		cmd, rest, err := findCommand(words)
		if err == nil {
			err = cmd.ParseFlags(rest)
		}
		if err == nil {
			err = errors.Join(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		}
		if err != nil {
			return fmt.Errorf("proctor %s: %w", strings.Join(words, " "), err)
		}
	}
	return nil
}

var flagName = regexp.MustCompile(`(?:^|[ \[|])--([a-z][a-z-]*)`)

// checkMention is for a command in a sentence, which may lack its arguments and its flags' values.
func checkMention(mention string) error {
	cmd, rest, err := findCommand(strings.Fields(mention)[1:])
	if err != nil {
		return err
	}
	if cmd.HasSubCommands() && len(rest) > 0 && regexp.MustCompile(`^[a-z]+$`).MatchString(rest[0]) {
		return fmt.Errorf("%s has no command %q", cmd.CommandPath(), rest[0])
	}
	for _, match := range flagName.FindAllStringSubmatch(mention, -1) {
		if !slices.ContainsFunc([]*pflag.FlagSet{cmd.Flags(), cmd.InheritedFlags()}, func(set *pflag.FlagSet) bool {
			return set.Lookup(match[1]) != nil
		}) {
			return fmt.Errorf("%s has no flag --%s", cmd.CommandPath(), match[1])
		}
	}
	return nil
}

var workflowExpression = regexp.MustCompile(`\$\{\{.*?\}\}`)

// checkPipeline checks the calls of proctor in a file for GitHub Actions or GitLab CI.
func checkPipeline(node *yaml.Node) error {
	var problems []error
	if node.Kind == yaml.ScalarNode && strings.Contains(node.Value, "proctor ") {
		problems = append(problems, checkScript(workflowExpression.ReplaceAllString(node.Value, "1")))
	}
	for _, inner := range node.Content {
		problems = append(problems, checkPipeline(inner))
	}
	return errors.Join(problems...)
}

// checkYAML reads an example as the kind of file that its fence names, as in "```yaml flow".
func checkYAML(t *testing.T, kind, source string) (err error) {
	dir := t.TempDir()
	switch kind {
	case "flow":
		if !regexp.MustCompile(`(?m)^steps:`).MatchString(source) {
			source += "steps: [{title: Any, do: Anything}]\n"
		}
		_, err = flow.Parse(source)
	case "suite":
		writeFile(t, filepath.Join(dir, suite.FileName), source)
		_, err = suite.Load(dir)
	case "config":
		writeFile(t, filepath.Join(dir, "proctor", "config.yaml"), source)
		t.Setenv("XDG_CONFIG_HOME", dir)
		_, err = config.Load()
	case "site":
		if !regexp.MustCompile(`(?m)^url:`).MatchString(source) {
			source += "url: https://staging.example.com\n"
		}
		_, err = site.ParseSettings(source)
	case "pipeline":
		var document yaml.Node
		err = errors.Join(yaml.Unmarshal([]byte(source), &document), checkPipeline(&document))
	default:
		err = errors.New("after ```yaml, say what it is: flow, suite, config, site or pipeline")
	}
	return err
}

func writeFile(t *testing.T, path, content string) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func checkLink(page, destination string) error {
	if strings.Contains(destination, "://") {
		return nil
	}
	name, anchor, _ := strings.Cut(destination, "#")
	if name != "" {
		page = filepath.Join(filepath.Dir(page), name)
	}
	if anchor == "" {
		_, err := os.Stat(page)
		return err
	}
	content, err := os.ReadFile(page)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllSubmatch(content, -1) {
		words := regexp.MustCompile(`[^\pL\pN _-]`).ReplaceAllString(strings.ToLower(string(heading[1])), "")
		if strings.ReplaceAll(words, " ", "-") == anchor {
			return nil
		}
	}
	return errors.Join(err, fmt.Errorf("%s has no heading for #%s", page, anchor))
}

// checkNode returns what a piece of a page says, if it is an example, a command or a link, and what is wrong with it.
func checkNode(t *testing.T, page string, source []byte, node ast.Node) (said string, err error) {
	switch node := node.(type) {
	case *ast.FencedCodeBlock:
		if node.Info == nil {
			return "", nil
		}
		said = string(node.Lines().Value(source))
		language, kind, _ := strings.Cut(string(node.Info.Value(source)), " ")
		switch language {
		case "sh":
			return said, checkScript(said)
		case "yaml":
			return said, checkYAML(t, kind, said)
		}
	case *ast.CodeSpan:
		for piece := node.FirstChild(); piece != nil; piece = piece.NextSibling() {
			said += string(piece.(*ast.Text).Value(source))
		}
		if strings.HasPrefix(said, "proctor ") {
			return said, checkMention(said)
		}
	case *ast.Link:
		return string(node.Destination), checkLink(page, string(node.Destination))
	}
	return "", nil
}

func TestTheManualsCommandsExamplesAndLinksAreRight(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	for _, page := range append(pages, "../../README.md", "../../examples/README.md") {
		source, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(markdown.NewReader(source))
		_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
			if !entering {
				return ast.WalkContinue, nil
			}
			said, err := checkNode(t, page, source, node)
			if err != nil {
				t.Errorf("%s: %v, in:\n%s", page, err, said)
			}
			return ast.WalkContinue, nil
		})
	}
}

func TestAWrongExampleIsNoticed(t *testing.T) {
	for wrong, err := range map[string]error{
		"flag":       checkScript("cd qa && proctor test --junitt out.xml"),
		"argument":   checkScript("proctor run cancel a b c"),
		"subcommand": checkMention("proctor flow pinn"),
		"mention":    checkMention("proctor test [--shards I/N]"),
		"flow":       checkYAML(t, "flow", "services: [{start: npm start}]\n"),
		"config":     checkYAML(t, "config", "models: x\n"),
		"pipeline":   checkYAML(t, "pipeline", "- run: proctor tset ${{ matrix.dir }}\n"),
		"link":       checkLink("../../README.md", "docs/flows.md#no-such-heading"),
	} {
		if err == nil {
			t.Errorf("a wrong %s was accepted", wrong)
		}
	}
}
