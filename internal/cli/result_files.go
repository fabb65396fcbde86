package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/yamlfile"
	"github.com/proctor-qa/proctor/report"
	"github.com/proctor-qa/proctor/store"
)

// A resultFlag names a file that a command's result is written to.
type resultFlag struct {
	name string
	// start matches how such a file begins.
	start func() *regexp.Regexp
	// format is nil for a file that cannot say that it is incomplete, and is removed instead.
	format func(store.SuiteResult) ([]byte, error)
}

const reportHeading = `(Test run|Site check|Triage|Fix|Suite|Run) (passed|failed|incomplete|cancelled|interrupted|running)( \(|:|\r?\n|<)`

var resultFlags = []resultFlag{
	{"junit", lazy.Regexp(`(?s)^\x{feff}?\s*(<\?.*?\?>\s*|<!--.*?-->\s*)*<testsuites?[\s/>]`), report.SuiteJUnit},
	{"html", lazy.Regexp(`(?s)^<!doctype html>.*<title>` + reportHeading), report.HTML},
	{"output", lazy.Regexp(`^# ` + reportHeading), markdownFile},
	{"payload", lazy.Regexp(`^\{(".*)?"(model":"|messages":\[|instructions":"|role":")`), nil},
}

func markdownFile(result store.SuiteResult) ([]byte, error) {
	return []byte(report.SuiteMarkdown(result)), nil
}

// resultFile is a file that the command line gives to a resultFlag.
type resultFile struct {
	resultFlag
	path string
	// mistyped means that the command has no flag of just that spelling, and so will be refused.
	mistyped bool
}

// invalidateOldResults makes each earlier result that the command line names say "incomplete". It runs
// before the line is parsed, so no way of ending leaves one to stand for this command's. It
// refuses a file that holds anything else or is also an input, and leaves that untouched.
func invalidateOldResults(cmd *cobra.Command, args []string) (err error) {
	files, others := findResultFiles(cmd, args)
	for i, file := range files {
		err = cmp.Or(err, file.invalidate(others))
		for _, earlier := range files[:i] {
			if earlier.name != file.name && !earlier.mistyped && !file.mistyped &&
				sameFile(earlier.path, file.path) && !isStream(file.path) {
				err = cmp.Or(err,
					fmt.Errorf("--%s and --%s both name %s; give each a file of its own", earlier.name, file.name, file.path))
			}
		}
	}
	return err
}

// findResultFiles reads each word by itself. A parser would stop at the first mistake, or take
// --junit for the value of a flag before it whose variable was empty.
func findResultFiles(cmd *cobra.Command, args []string) (files []resultFile, others []string) {
	for i := 0; i < len(args); i++ {
		if args[i] == "--" {
			return files, append(others, args[i+1:]...)
		}
		word, value, joined := strings.Cut(args[i], "=")
		if short := cmd.Flags().ShorthandLookup("o"); short != nil &&
			strings.HasPrefix(word, "-o") && word != "-"+short.Name {
			value = strings.TrimPrefix(args[i][2:], "=")
			joined = len(args[i]) > 2
			word = "--" + short.Name
		}
		file, isResult := resultFlagFor(cmd, word)
		switch {
		case !isResult:
			others = append(others, args[i], value)
			continue
		case joined:
			file.path = value
		case i+1 < len(args):
			file.path = args[i+1]
			if !strings.HasPrefix(file.path, "--") {
				i++
			}
		}
		if file.path != "" {
			files = append(files, file)
		}
	}
	return files, others
}

// resultFlagFor also knows near misses, such as --junti, -junit and --junit-xml.
func resultFlagFor(cmd *cobra.Command, word string) (resultFile, bool) {
	name := strings.TrimLeft(word, "-")
	known := word == "--"+name && cmd.Flags().Lookup(name) != nil
	for _, flag := range resultFlags {
		resembles := strings.HasPrefix(strings.ToLower(name), flag.name) || yamlfile.Closest(name, []string{flag.name}) != ""
		if known && name == flag.name || !known && name != word && resembles {
			return resultFile{resultFlag: flag, mistyped: !known}, true
		}
	}
	return resultFile{}, false
}

func (f resultFile) invalidate(otherArgs []string) error {
	if strings.HasPrefix(f.path, "--") && !f.mistyped {
		return fmt.Errorf("--%s needs the name of a file, not %s", f.name, f.path)
	}
	if isStream(f.path) {
		return nil
	}
	start := startOf(f.path)
	if strings.TrimSpace(start) == "" {
		return nil
	}
	isResult := slices.ContainsFunc(resultFlags, func(flag resultFlag) bool { return flag.start().MatchString(start) })
	isInput := slices.ContainsFunc(otherArgs, func(arg string) bool { return sameFile(arg, f.path) })
	switch {
	case f.mistyped && (isInput || !f.start().MatchString(start)):
		return nil
	case isInput:
		return fmt.Errorf("--%s would overwrite %s, which the command also reads; give --%[1]s the name of a file to write",
			f.name, f.path)
	case !isResult:
		return fmt.Errorf("--%s would overwrite %s, which is not a report; give --%[1]s another name, or remove that file",
			f.name, f.path)
	case f.format != nil && writeReport("--"+f.name, f.path, unfinishedResult("the run did not finish"), f.format) == nil:
		return nil
	}
	if err := os.Remove(f.path); err != nil {
		return fmt.Errorf("%s holds an earlier result, and cannot be replaced: %w", f.path, err)
	}
	return nil
}

// isStream recognises a pipe or a device, which keeps no earlier result and must be written only once.
func isStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir() ||
		path == "/dev/stdout" || path == "/dev/stderr" || strings.HasPrefix(path, "/dev/fd/")
}

// startOf returns "" for a file that cannot be read. Writing it will say what is wrong.
func startOf(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	start, _ := io.ReadAll(io.LimitReader(file, 8<<10))
	return string(start)
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(first, second)
	}
	a, _ = filepath.Abs(a)
	b, _ = filepath.Abs(b)
	return a == b
}
