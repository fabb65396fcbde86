package check

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/shell"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/variable"
	"github.com/proctor-qa/proctor/store"
)

// notFoundExit is a shell's exit status when it cannot find a program.
const notFoundExit = 127

// unsetMessage is the error that a script prints when it reads a variable that is still unset after it has sourced
// its files.
const unsetMessage = "is not set by anyone"

var unsetWhileRunning = lazy.Regexp(`(\w+): ` + unsetMessage)

func (r *Runner) prepareCommand(result Result, task Task, unset []string) (Result, action) {
	c := result.Check
	place := r.WithCaptures(task.Place)
	script, err := shell.Parse(c.Run)
	if err != nil {
		return result.withStatus(store.Blocked, "it is not a valid shell script: %v", err), nil
	}
	source := c.Run
	// The sandbox sets TMPDIR.
	unset = slices.DeleteFunc(unset, func(name string) bool {
		return name == "TMPDIR" && slices.Contains(script.RequiredVariables(), name)
	})
	if len(unset) > 0 {
		expected := flow.Check{Expect: c.Expect, Capture: c.Capture}.Variables()
		if !script.LoadsCode() ||
			slices.ContainsFunc(unset, func(name string) bool { return slices.Contains(expected, name) }) {
			return result.withUnsetVariables(unset), nil
		}
		source = script.RequireVariables(unset, unsetMessage)
	}
	interpreter := "/bin/sh"
	if script.NeedsBash() {
		interpreter = variable.FindProgram(place.Env, place.Dir, "bash")
		if interpreter == "" {
			return result.withStatus(store.Blocked,
				"it is written for bash, which is not installed; install bash, or keep to POSIX sh"), nil
		}
	}
	for _, program := range script.RequiredPrograms(false) {
		if !strings.Contains(program, "/") &&
			variable.FindProgram(place.Env, place.Dir, program) == "" && !expectsExit(c, notFoundExit) {
			return result.withMissingProgram(program), nil
		}
	}
	args := append([]string{interpreter}, script.Options()...)
	// A browser script stops at its first error. After a failed click, the rest would look at the wrong page.
	if usesBrowser(script) {
		args = append(args, "-e")
	}
	args = append(args, "-c", source)
	result.Command = c.Run
	result.script = script
	result.dir = place.Dir
	result.env = place.Env
	result.level = place.Policy.Level
	result.readOnlyDir = result.level != sandbox.None && slices.Contains(place.Policy.ReadOnly, place.Dir)
	return result, func(ctx context.Context, result Result, live io.Writer) Result {
		if task.BrowserFailures == nil {
			return runScript(ctx, result, place, args, live)
		}
		before := task.BrowserFailures()
		result = runScript(ctx, result, place, args, live)
		if task.BrowserFailures() > before && result.ignoresBrowserFailure() {
			result.reply.code = 1
			result.Exit = &result.reply.code
		}
		return result
	}
}

// ignoresBrowserFailure reports whether a script that had a browser command fail ended well without having looked at
// that. Even with -e, the shell goes on after a failure in a pipe or before &&.
func (r Result) ignoresBrowserFailure() bool {
	if !r.HasReply() || r.reply.code != 0 || expectsExit(r.Check, 1) || r.script.AllowsFailureOf("browser") {
		return false
	}
	return !(&evaluation{Result: r}).expectsText(browserError().FindString(r.reply.output))
}

func (r Result) withMissingProgram(program string) Result {
	return r.withStatus(store.Blocked, "the program %s was not found; install it, or put its folder on PATH", program)
}

func expectsExit(c flow.Check, exit int) bool {
	return c.Exit == exit ||
		slices.ContainsFunc(c.Expect, func(e flow.Expectation) bool { return e.Exit != nil && *e.Exit == exit })
}

func runScript(ctx context.Context, result Result, place coder.Place, args []string, live io.Writer) Result {
	output := &text.LimitedBuffer{Limit: coder.MaxOutput}
	body := output
	// One pipe for both streams keeps their exact order, so they are separated only if the check needs that.
	var stdout io.Writer
	if readsStdout(result.Check) {
		body = &text.LimitedBuffer{Limit: coder.MaxOutput}
		stdout = body
	}
	var refused refusedWrites
	if result.readOnlyDir {
		place.Policy.Watch = refused.watch(place.Policy.Watch)
	}
	exit, err := coder.Command(ctx, place, args, io.MultiWriter(output, live), stdout)
	result.Output = output.String()
	result.Cut = output.Cut
	if err != nil {
		return result.withStatus(store.Unverified, "%v", err)
	}
	result.Exit = &exit
	if name := unsetWhileRunning().FindStringSubmatch(result.Output); name != nil &&
		args[len(args)-1] != result.Check.Run {
		return result.withUnsetVariables(name[1:])
	}
	result.reply = &reply{code: exit, body: body.String(), output: result.Output, truncated: output.Cut}
	result.refused = refused.list()
	return result
}

func readsStdout(c flow.Check) bool {
	for _, capture := range c.Capture {
		if capture.JSON != "" {
			return true
		}
	}
	return slices.ContainsFunc(c.Expect, func(e flow.Expectation) bool { return e.Equals != nil || e.JSON != nil })
}

// These patterns match errors that come from the environment and not from the product.
var (
	sudoRefused    = lazy.Regexp(`(?m)^sudo: .*(no new privileges|owned by uid|effective uid is not 0)`)
	programMissing = lazy.Regexp(
		`(?m)^\S+: (?:(?:line )?\d+: (\S+): (?:command )?not found|line \d+: (\S+/\S+): No such file or directory)$|^(?:\S*/)?env: ['‘]?([^\s'’]+)['’]?: No such file`,
	)
	notFound    = lazy.Regexp(`(?m)^.*(?:not found|No such file or directory)$`)
	readOnly    = lazy.Regexp(`(?im)^.*read-only file system.*$`)
	writeDenied = lazy.Regexp(
		`(?im)^.*(creat|mkdir|touch|writ|remov|mov|link|open|errno 13|EACCES|tee:).*permission denied.*$|^.*permission denied.*(mkdir|open|creat|os error 13).*$|^.*access to the path .* is denied.*$`,
	)
	redirectDenied = lazy.Regexp(
		`(?m)^/\S*sh: (?:\d+: cannot create .*: (?:Read-only file system|Permission denied)|line \d+: .*: Read-only file system)$`,
	)
	sqliteDenied   = lazy.Regexp(`(?m)^.*(` + sqliteWords + `).*$`)
	curlFailure    = lazy.Regexp(`curl: \([67]\) (?:Could not resolve host: (\S+)|Failed to connect to (\S+) port (\d+))`)
	browserFailure = lazy.Regexp(
		`(?m)^browser: cannot open https?://(?:[^\s/@]+@)?([\w.:\[\]-]+).*: net::ERR_(?:CONNECTION_REFUSED|NAME_NOT_RESOLVED|ADDRESS_UNREACHABLE)$`,
	)
	browserError = lazy.Regexp(`(?m)^browser: .*`)
	hostInURL    = lazy.Regexp(`https?://(?:[^\s/@"']+@)?([\w.:\[\]-]+)`)
)

// These are curl's exit statuses for a host that it cannot find, and one that it cannot connect to.
const curlNoHost, curlNoConnection = 6, 7

// blameEnvironment changes a failed command's result if its output shows that the environment was the cause.
func (r *evaluation) blameEnvironment(failed Result) Result {
	output := failed.Output
	denial := readOnly
	if r.level == sandbox.Landlock || r.level == sandbox.Seatbelt {
		denial = writeDenied
	}
	// A mere warning, such as one about a cache that cannot be written, is not the cause of a failure.
	denied := slices.DeleteFunc(denial().FindAllString(output, -1), func(line string) bool {
		return strings.Contains(strings.ToLower(line), "warn")
	})
	missing := programMissing().FindStringSubmatch(output)
	switch {
	case sudoRefused().MatchString(output):
		return failed.withStatus(store.Blocked, "sudo does not work in the sandbox")
	case missing != nil && !expectsExit(r.Check, notFoundExit) && (missing[2] == "" || r.reply.code == notFoundExit):
		return failed.withMissingProgram(strings.Join(missing[1:], ""))
	case r.reply.code == notFoundExit && r.unnoticedMissingProgram() != "":
		return failed.withMissingProgram(r.unnoticedMissingProgram())
	case len(denied) > 0 && r.level != sandbox.None && !r.expectsText(denied[0]):
		return failed.withDeniedWrite(denied[0])
	case r.readOnlyDir && r.reply.code != 0 && sqliteDenied().MatchString(output):
		// SQLite creates files beside a database in WAL mode even when it only reads it.
		return failed.withDeniedWrite(sqliteDenied().FindString(output))
	}
	if match := browserFailure().FindStringSubmatch(output); match != nil {
		return failed.withHostDown(match[1], "the browser cannot connect to it")
	}
	if host := r.unreachableHost(output); host != "" {
		return failed.withHostDown(host, "curl cannot connect to it")
	}
	return failed
}

func (r Result) withDeniedWrite(line string) Result {
	return r.withStatus(store.Blocked,
		"the sandbox denied a write (%s); give the step `writable: true` for a copy of the repository, "+
			`work under "$PROCTOR_SCRATCH", or add the folder to sandbox.writable in config.yaml`,
		text.Head(strings.TrimSpace(line), excerptSize))
}

// rejectEmptyPass changes the result of a command that passed by finding nothing, if a missing program, a denied
// write or a failed connection left it nothing to search.
func (r *evaluation) rejectEmptyPass(passed Result) Result {
	if program := r.unnoticedMissingProgram(); program != "" {
		return passed.withMissingProgram(program)
	}
	if line := redirectDenied().FindString(passed.Output); line != "" && r.level != sandbox.None && !r.expectsText(line) {
		if r.script.ReadsWhatItWrites() && (r.script.Negates() || r.expectsOnlyAbsence()) {
			return passed.withDeniedWrite(line)
		}
	}
	if match := curlFailure().FindStringSubmatch(passed.Output); match != nil &&
		r.reply.code == 0 && r.expectsOnlyAbsence() {
		return passed.withHostDown(r.unreachableHost(passed.Output), "curl cannot connect to it")
	}
	return passed
}

// unnoticedMissingProgram returns a program that the script tried to run and that is not there, or "". A path such as
// ./bin/tool can be looked at only afterwards, since the script may build it, and xargs may have had nothing to run.
func (r *evaluation) unnoticedMissingProgram() string {
	if expectsExit(r.Check, notFoundExit) {
		return ""
	}
	missing := slices.DeleteFunc(r.script.RequiredPrograms(true), func(name string) bool { return !r.isMissing(name) })
	if len(missing) == 0 {
		return ""
	}
	complaints := strings.Join(notFound().FindAllString(r.reply.output, -1), "\n")
	hidesFailure := r.script.Negates() && strings.Contains(r.Check.Run, "/dev/null")
	for _, program := range missing {
		if hidesFailure || strings.Contains(complaints, program) {
			return program
		}
	}
	return ""
}

// isMissing is false for a program that cannot be looked for, such as one in the sandbox's own /tmp.
func (r *evaluation) isMissing(program string) bool {
	if !strings.Contains(program, "/") {
		return variable.FindProgram(r.env, r.dir, program) == ""
	}
	folders, known := r.script.Folders()
	return known && strings.IndexAny(program, "/~") > 0 && !slices.ContainsFunc(folders, func(folder string) bool {
		_, err := os.Stat(filepath.Join(r.dir, folder, program))
		return !errors.Is(err, fs.ErrNotExist)
	})
}

// expectsOnlyAbsence reports whether the check has expectations on text, and all of them are negative.
func (r *evaluation) expectsOnlyAbsence() bool {
	texts := slices.DeleteFunc(r.conditions(), func(e flow.Expectation) bool { return expectedText(e) == nil })
	return len(texts) > 0 && !slices.ContainsFunc(texts, func(e flow.Expectation) bool { return !isAbsence(e) })
}

// expectsText reports whether one of the check's "contains" expectations is satisfied by line.
func (r *evaluation) expectsText(line string) bool {
	return slices.ContainsFunc(r.conditions(), func(e flow.Expectation) bool {
		return e.Contains != nil && strings.Contains(line, *e.Contains)
	})
}

func (r *evaluation) unreachableHost(output string) string {
	if match := curlFailure().FindStringSubmatch(output); match != nil {
		return strings.TrimSuffix(match[1]+match[2]+":"+match[3], ":")
	}
	// With -s, curl reports the failure only by its exit status. The host is known if the script names just one.
	curlFailed := r.reply.code == curlNoHost || r.reply.code == curlNoConnection
	if !curlFailed || !strings.Contains(r.Check.Run, "curl") {
		return ""
	}
	urls := hostInURL().FindAllStringSubmatch(r.expand(r.Check.Run), -1)
	if len(urls) > 0 && !slices.ContainsFunc(urls, func(m []string) bool { return m[1] != urls[0][1] }) {
		return urls[0][1]
	}
	return ""
}

func (r Result) withHostDown(host, cause string) Result {
	r.DownHost = strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(host, ":80"), ":443"))
	return r.withStatus(store.Failed, "%s cannot be reached: %s", r.DownHost, cause)
}

func usesBrowser(script *shell.Script) bool { return slices.Contains(script.Programs(), "browser") }

// UsesBrowser reports whether the check's script calls the browser command.
func (r Result) UsesBrowser() bool { return r.script != nil && usesBrowser(r.script) }
