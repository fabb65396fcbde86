package coder

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/text"
)

// claude is Claude Code.
type claude struct{}

func (claude) profile() profile {
	return profile{
		command: "claude", npmPackage: "@anthropic-ai/claude-code",
		// This is the first version with --safe-mode.
		minVersion:    "2.1.169",
		signInCommand: "claude auth login", signInAlternative: "ANTHROPIC_API_KEY",
		apiKeyVariables: []string{"ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"},
		quietEnv:        []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"},
		stateVariable:   "CLAUDE_CONFIG_DIR", stateDir: ".claude",
		settings: append(
			guardedPaths("settings.json", "settings.local.json", "CLAUDE.md",
				"hooks/", "agents/", "commands/", "skills/", "rules/", "output-styles/", "local/"),
			guardedPath{name: "plugins/", ignoredEntries: []string{"store", "data"}},
			// It is in the state folder when CLAUDE_CONFIG_DIR is set.
			guardedPath{name: ".claude.json", extract: claudeServers}),
		contextTokens: 200_000,
		// After SIGINT it still reports its cost.
		stopSignal: syscall.SIGINT,
	}
}

// claudeServers picks the MCP servers out of .claude.json.
func claudeServers(content []byte) []byte {
	type scope struct{ MCPServers map[string]json.RawMessage }
	file, _ := decode[struct {
		scope
		Projects map[string]scope
	}](content)
	servers := map[string]map[string]json.RawMessage{}
	if len(file.MCPServers) > 0 {
		servers[""] = file.MCPServers
	}
	for dir, project := range file.Projects {
		if len(project.MCPServers) > 0 {
			servers[dir] = project.MCPServers
		}
	}
	extract, _ := json.Marshal(servers)
	return extract
}

func (claude) signInVariables(s programConfig) []string {
	names := []string{
		"ANTHROPIC_*", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_*", "CLAUDE_CODE_CLIENT_*", "CLAUDE_CODE_MAX_*",
	}
	if s.getenv("CLAUDE_CODE_USE_BEDROCK") != "" {
		names = append(names, "AWS_*")
	}
	if s.getenv("CLAUDE_CODE_USE_VERTEX") != "" {
		names = append(names, "CLOUD_ML_REGION", "VERTEX_REGION_*", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_PROJECT")
	}
	return names
}

// claudeSignIn is the answer of `claude auth status`.
type claudeSignIn struct {
	LoggedIn                              bool
	AuthMethod, APIProvider, APIKeySource string
	Email, SubscriptionType               string
}

func (c claude) account(s programConfig, runProbe probe) (Account, error) {
	key := s.firstSet(c.profile().apiKeyVariables...)
	output, exit, err := runProbe("auth", "status")
	var stored claudeSignIn
	// Warnings may stand around the JSON.
	_ = json.NewDecoder(strings.NewReader(output[max(strings.Index(output, "{"), 0):])).Decode(&stored)
	switch {
	case stored.APIProvider != "" && stored.APIProvider != "firstParty":
		return Account{Payer: "your " + stored.APIProvider + " account"}, nil
	case key != "":
		return keyAccount(key, stored.account(s)).withHost(s.getenv("ANTHROPIC_BASE_URL")), nil
	case err != nil:
		return Account{}, err
	case exit == 0:
		stored.LoggedIn = true
	case !strings.Contains(output, "loggedIn"):
		return Account{}, probeError(output, exit)
	}
	return stored.account(s).withHost(s.getenv("ANTHROPIC_BASE_URL")), nil
}

func (c claudeSignIn) account(s programConfig) Account {
	switch {
	case !c.LoggedIn:
		return Account{}
	case c.APIKeySource == "apiKeyHelper":
		return Account{Payer: "the API key from Claude Code's apiKeyHelper"}
	case c.APIKeySource != "":
		return Account{Payer: "the API key that Claude Code has stored"}
	case c.AuthMethod == "claude.ai":
		plan := strings.Join(slices.DeleteFunc([]string{c.SubscriptionType, c.Email}, func(part string) bool {
			return part == ""
		}), ", ")
		return Account{Payer: strings.TrimSuffix("your Claude subscription ("+plan+")", " ()"), Subscription: true}
	case s.getenv("CLAUDE_CODE_OAUTH_TOKEN") != "":
		return Account{Payer: "the Claude subscription of CLAUDE_CODE_OAUTH_TOKEN", Subscription: true}
	}
	return Account{Payer: "the account in Claude Code's own settings"}
}

func (claude) notes(s programConfig) (notes []string) {
	file, _ := text.ReadFile(filepath.Join(s.stateDir, "settings.json"), maxSettingsFile)
	settings, _ := decode[struct {
		Sandbox     struct{ Enabled bool }
		Permissions struct{ Ask []string }
	}]([]byte(file))
	if settings.Sandbox.Enabled {
		notes = append(notes,
			"Claude Code's own sandbox cannot start inside proctor's, so it is off in a run, with its limits on the network.")
	}
	if rules := settings.Permissions.Ask; len(rules) > 0 {
		notes = append(notes, fmt.Sprintf("Nobody answers Claude Code in a run, so it refuses what your ask rules match: %s.",
			shortLine(strings.Join(rules, ", "))))
	}
	return notes
}

func (c claude) usesKeychain(s programConfig) bool {
	return cmp.Or(s.firstSet(c.profile().apiKeyVariables...), s.getenv("CLAUDE_CODE_OAUTH_TOKEN")) == ""
}

func (claude) billing(programConfig) Billing { return BillsAtEnd }

func (c claude) prepare(j job, t *transcript) (invocation, error) {
	// With the user's settings alone, the repository's hooks and MCP servers are not loaded.
	args := []string{
		"-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence",
		"--setting-sources", "user", "--strict-mcp-config",
		// A command that needs approval is refused here just as under dontAsk, but the model is told why, and how
		// to write it safely.
		"--permission-mode", "default",
	}
	if j.Place.Policy.Level != sandbox.None {
		// Its own sandbox cannot start inside ours.
		args = append(args, "--settings", `{"sandbox":{"enabled":false}}`)
	}
	if j.supervisorRequest != nil {
		args = append(args, "--tools", "", "--safe-mode", "--system-prompt", j.supervisorRequest.Instructions())
		args = append(args, flagIfSet("--json-schema", string(j.supervisorRequest.Schema))...)
	} else {
		tools := "Bash,Read,Grep,Glob"
		if j.CanEdit {
			tools += ",Edit,Write"
		}
		args = append(args, "--tools", tools, "--allowedTools", tools)
	}
	stream := &claudeStream{t: t, prices: j.prices, fixedKey: j.firstSet(c.profile().apiKeyVariables...) != ""}
	return invocation{
		args: slices.Concat(args, flagIfSet("--model", j.Model), flagIfSet("--max-turns", j.MaxTurns), j.Args),
		env: []string{
			"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1", "CLAUDE_CODE_DISABLE_AUTO_MEMORY=1", "CLAUDE_CODE_TMPDIR=" + j.workDir,
		},
		stdin: j.Prompt, parseLine: stream.read,
	}, nil
}
