package check

import (
	"context"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/shell"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// notFoundExit is how a shell ends when it cannot find a program.
const notFoundExit = 127

// unsetMessage is what a script is made to say when it reads a variable that a file it loads did not set either.
const unsetMessage = "is not set by anyone"

var unsetWhileRunning = lazy.Regexp(`(\w+): ` + unsetMessage)

func (r *Runner) prepareCommand(result Result, place coder.Place, unset []string) (Result, action) {
	c := result.Check
	script, err := shell.Parse(c.Run)
	if err != nil {
		return result.ended(store.Blocked, "it is not a valid shell script: %v", err), nil
	}
	source := c.Run
	// The sandbox sets TMPDIR.
	if unset = slices.DeleteFunc(unset, func(name string) bool { return name == "TMPDIR" && slices.Contains(script.Needs(), name) }); len(unset) > 0 {
		expected := flow.Check{Expect: c.Expect, Capture: c.Capture}.Variables()
		if !script.Loads() || slices.ContainsFunc(unset, func(name string) bool { return slices.Contains(expected, name) }) {
			return result.unset(unset), nil
		}
		source = script.Insisting(unset, unsetMessage)
	}
	interpreter := "/bin/sh"
	if script.NeedsBash() {
		if interpreter = findProgram(place, "bash"); interpreter == "" {
			return result.ended(store.Blocked, "it is written for bash, which is not installed; install bash, or keep to POSIX sh"), nil
		}
	}
	for _, program := range script.RequiredPrograms() {
		if !strings.Contains(program, "/") && findProgram(place, program) == "" && !expectsExit(c, notFoundExit) {
			return result.missing(program), nil
		}
	}
	args := []string{interpreter, "-c", source}
	// After a click that did not happen, the rest of the script would look at the wrong page.
	if slices.Contains(script.Programs(), "browser") {
		args = []string{interpreter, "-ec", source}
	}
	result.Command, result.level = c.Run, place.Policy.Level
	result.readOnlyDir = result.level != sandbox.None && slices.Contains(place.Policy.ReadOnly, place.Dir)
	return result, func(ctx context.Context, result Result, live io.Writer) Result {
		return runScript(ctx, result, place, args, live)
	}
}

func (r Result) missing(program string) Result {
	return r.ended(store.Blocked, "the program %s was not found; install it, or put its folder on PATH", program)
}

// findProgram looks where the script's shell would.
func findProgram(place coder.Place, name string) string {
	path, _ := lookup(place.Env, "PATH")
	for _, dir := range filepath.SplitList(path) {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(place.Dir, dir)
		}
		if found, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return found
		}
	}
	if path == "" {
		found, _ := exec.LookPath(filepath.Join("/bin", name))
		return found
	}
	return ""
}

func expectsExit(c flow.Check, exit int) bool {
	return c.Exit == exit || slices.ContainsFunc(c.Expect, func(e flow.Expectation) bool { return e.Exit != nil && *e.Exit == exit })
}

func runScript(ctx context.Context, result Result, place coder.Place, args []string, live io.Writer) Result {
	output := &text.Capture{Limit: coder.MaxOutput}
	body := output
	// With one pipe for both streams their order is exact, so they are parted only if need be.
	var stdout io.Writer
	if readsStdout(result.Check) {
		body = &text.Capture{Limit: coder.MaxOutput}
		stdout = body
	}
	exit, err := coder.Command(ctx, place, args, io.MultiWriter(output, live), stdout)
	result.Output, result.Cut = output.String(), output.Cut
	if err != nil {
		return result.ended(store.Unverified, "%v", err)
	}
	result.Exit = &exit
	if name := unsetWhileRunning().FindStringSubmatch(result.Output); name != nil && args[len(args)-1] != result.Check.Run {
		return result.unset(name[1:])
	}
	result.reply = &reply{code: exit, body: body.String(), output: result.Output, cut: output.Cut}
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

// What programs print when the fault lies in where they were run.
var (
	sudoRefused    = lazy.Regexp(`(?m)^sudo: .*(no new privileges|owned by uid|effective uid is not 0)`)
	programMissing = lazy.Regexp(`(?m)^\S+: (?:(?:line )?\d+: (\S+): (?:command )?not found|line \d+: (\S+/\S+): No such file or directory)$|^(?:\S*/)?env: ['‘]?([^\s'’]+)['’]?: No such file`)
	readOnly       = lazy.Regexp(`(?im)^.*read-only file system.*$`)
	writeDenied    = lazy.Regexp(`(?im)^.*(creat|mkdir|touch|writ|remov|mov|link|open|errno 13|EACCES|tee:).*permission denied.*$|^.*permission denied.*(mkdir|open|creat|os error 13).*$|^.*access to the path .* is denied.*$`)
	redirectDenied = lazy.Regexp(`(?m)^/\S*sh: (?:\d+: cannot create .*: (?:Read-only file system|Permission denied)|line \d+: .*: Read-only file system)$`)
	sqliteDenied   = lazy.Regexp(`(?m)^.*(unable to open database file|attempt to write a readonly database).*$`)
	curlFailure    = lazy.Regexp(`curl: \([67]\) (?:Could not resolve host: (\S+)|Failed to connect to (\S+) port (\d+))`)
	browserFailure = lazy.Regexp(`(?m)^browser: cannot open https?://(?:[^\s/@]+@)?([\w.:\[\]-]+).*: net::ERR_(?:CONNECTION_REFUSED|NAME_NOT_RESOLVED|ADDRESS_UNREACHABLE)$`)
	browserError   = lazy.Regexp(`(?m)^browser: .*`)
	hostInURL      = lazy.Regexp(`https?://(?:[^\s/@"']+@)?([\w.:\[\]-]+)`)
)

// curl's exit statuses for a host that it cannot find, and one that it cannot connect to.
const curlNoHost, curlNoConnection = 6, 7

// blameEnvironment looks at a command that failed for a cause that is not the product's.
func (r *reading) blameEnvironment(failed Result) Result {
	output := failed.Output
	denial := readOnly
	if r.level == sandbox.Landlock || r.level == sandbox.Seatbelt {
		denial = writeDenied
	}
	// A warning that a cache could not be written is not why a test failed.
	denied := slices.DeleteFunc(denial().FindAllString(output, -1), func(line string) bool { return strings.Contains(strings.ToLower(line), "warn") })
	missing := programMissing().FindStringSubmatch(output)
	switch {
	case sudoRefused().MatchString(output):
		return failed.ended(store.Blocked, "sudo does not work in the sandbox")
	case missing != nil && !expectsExit(r.Check, notFoundExit) && (missing[2] == "" || r.reply.code == notFoundExit):
		return failed.missing(strings.Join(missing[1:], ""))
	case len(denied) > 0 && r.level != sandbox.None && !r.expectsText(denied[0]):
		return failed.denied(denied[0])
	case r.readOnlyDir && r.reply.code != 0 && sqliteDenied().MatchString(output):
		// Even to read a database in WAL mode, SQLite makes files beside it.
		return failed.denied(sqliteDenied().FindString(output))
	}
	if said := browserFailure().FindStringSubmatch(output); said != nil {
		return failed.down(said[1], "the browser cannot connect to it")
	}
	if host := r.unreachedHost(output); host != "" {
		return failed.down(host, "curl cannot connect to it")
	}
	return failed
}

func (r Result) denied(line string) Result {
	return r.ended(store.Blocked, "the sandbox denied a write (%s); give the step `writable: true` for a copy of the repository, "+
		`work under "$PROCTOR_SCRATCH", or add the folder to sandbox.writable in config.yaml`,
		text.Head(strings.TrimSpace(line), excerptSize))
}

// doubtPass looks at a command that passed by finding nothing, for a sign that it had nothing to look at.
func (r *reading) doubtPass(passed Result) Result {
	if line := redirectDenied().FindString(passed.Output); line != "" && r.level != sandbox.None && !r.expectsText(line) {
		if script, err := shell.Parse(r.Check.Run); err == nil && script.ReadsWhatItWrites() && (script.Negates() || r.expectsOnlyAbsence()) {
			return passed.denied(line)
		}
	}
	if said := curlFailure().FindStringSubmatch(passed.Output); said != nil && r.reply.code == 0 && r.expectsOnlyAbsence() {
		return passed.down(r.unreachedHost(passed.Output), "curl cannot connect to it")
	}
	return passed
}

// expectsOnlyAbsence reports whether the check looks at its text, and would be content with none.
func (r *reading) expectsOnlyAbsence() bool {
	texts := slices.DeleteFunc(r.tests(), func(e flow.Expectation) bool { return wanted(e) == nil })
	return len(texts) > 0 && !slices.ContainsFunc(texts, func(e flow.Expectation) bool { return !isAbsence(e) })
}

// expectsText reports whether the check was looking for this very line.
func (r *reading) expectsText(line string) bool {
	return slices.ContainsFunc(r.tests(), func(e flow.Expectation) bool { return e.Contains != nil && strings.Contains(line, *e.Contains) })
}

func (r *reading) unreachedHost(output string) string {
	if said := curlFailure().FindStringSubmatch(output); said != nil {
		return strings.TrimSuffix(said[1]+said[2]+":"+said[3], ":")
	}
	// With -s, curl says it by its exit status alone.
	if named := hostInURL().FindAllStringSubmatch(r.expand(r.Check.Run), -1); len(named) > 0 && strings.Contains(r.Check.Run, "curl") &&
		(r.reply.code == curlNoHost || r.reply.code == curlNoConnection) && !slices.ContainsFunc(named, func(m []string) bool { return m[1] != named[0][1] }) {
		return named[0][1]
	}
	return ""
}

func (r Result) down(host, cause string) Result {
	r.DownHost = strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(host, ":80"), ":443"))
	return r.ended(store.Failed, "%s cannot be reached: %s", r.DownHost, cause)
}
