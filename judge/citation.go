package judge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/quote"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/judge/internal/owntext"
	"github.com/proctor-qa/proctor/store"
)

var (
	exitCitation = lazy.Regexp(`(?i)^\W*(?:exit(?:ed)?(?: with)?[ _]?(?:status|code)?\W*?)?(\d+)\W*$`)
	aboutExit    = lazy.Regexp(`(?i)\bexit|return code|succe`)
)

func exitQuote(status int) string { return "exit status " + strconv.Itoa(status) }

// citationChecker checks citations against a step's calls. Its maps are keyed by the call's number.
type citationChecker struct {
	calls map[int]Call
	// ownText tells which parts of each call's output the agent's own command printed.
	ownText map[int]*owntext.Output
}

func newCitationChecker(calls []Call) *citationChecker {
	r := &citationChecker{calls: map[int]Call{}, ownText: map[int]*owntext.Output{}}
	tracker := owntext.NewTracker()
	for _, call := range calls {
		r.calls[call.Number] = call
		r.ownText[call.Number] = &owntext.Output{}
		if !call.Pinned {
			r.ownText[call.Number] = tracker.Add(call.Tool, call.Command, call.Output)
		}
	}
	return r
}

// check returns the citations that are valid. It also returns an error unless there is at least one and all are
// valid. If needsWholeOutput is set, as for a pass, a call whose output was cut cannot be cited.
func (r *citationChecker) check(citations []citation, claim string, needsWholeOutput bool) ([]store.Evidence, error) {
	var (
		valid []store.Evidence
		first error
	)
	for _, c := range citations {
		evidence, err := r.verify(c)
		if err == nil && needsWholeOutput && r.calls[c.Call].Cut {
			err = fmt.Errorf("the end of call %d's output was lost", c.Call)
		}
		if err != nil {
			first = cmp.Or(first, err)
		} else if !slices.Contains(valid, evidence) {
			valid = append(valid, evidence)
		}
	}
	// Nearly every call exits with 0, so where there is output, that alone says nothing.
	isInformative := func(e store.Evidence) bool {
		return e.Quote != exitQuote(0) || strings.TrimSpace(r.calls[e.Call].Output) == "" || aboutExit().MatchString(claim)
	}
	switch {
	case len(citations) == 0:
		return nil, errors.New("it cited no evidence")
	case !slices.ContainsFunc(valid, isInformative):
		return nil, cmp.Or(first, errors.New("it cited only an exit status of 0, and none of the output"))
	}
	return valid, first
}

// verify finds one citation's quote in its call's output, and refuses it if the agent printed it itself.
func (r *citationChecker) verify(c citation) (store.Evidence, error) {
	call, exists := r.calls[c.Call]
	evidence := store.Evidence{Call: c.Call, Command: call.Command}
	shown := strconv.Quote(text.Head(text.Line(c.Quote), 80))
	switch {
	case !exists:
		return evidence, fmt.Errorf("there is no call %d", c.Call)
	case !call.Finished:
		return evidence, fmt.Errorf("call %d never finished", c.Call)
	case removeSpaces(c.Quote) == "":
		return evidence, fmt.Errorf("its quote from call %d is empty", c.Call)
	}
	own := r.ownText[c.Call]
	spans, err := quote.Find(call.Output, c.Quote)
	switch {
	case err != nil && citesExit(call, c.Quote):
		evidence.Quote = exitQuote(*call.Exit)
		if own.SetsExit {
			return evidence, fmt.Errorf("the exit status of call %d was set by the agent's own command", c.Call)
		}
		return evidence, nil
	case errors.Is(err, quote.ErrAbsent):
		return evidence, fmt.Errorf("%s is not in the output of call %d", shown, c.Call)
	case err != nil:
		return evidence, fmt.Errorf("%s from call %d %w", shown, c.Call, err)
	case c.Occurrence > len(spans):
		return evidence, fmt.Errorf("%s is in the output of call %d only %s, not %d",
			shown, c.Call, text.Count(len(spans), "time"), c.Occurrence)
	}
	i := slices.IndexFunc(spans, func(s quote.Span) bool { return !own.Covers(s) })
	if i < 0 {
		return evidence, fmt.Errorf("%s in call %d is the agent's own text; what the thing under test gave is missing",
			shown, c.Call)
	}
	if c.Occurrence > 0 {
		if own.Covers(spans[c.Occurrence-1]) {
			return evidence, fmt.Errorf("occurrence %d of %s in call %d is the agent's own text, though occurrence %d is not",
				c.Occurrence, shown, c.Call, i+1)
		}
		i = c.Occurrence - 1
	}
	evidence.Quote = strings.ToValidUTF8(spans[i].In(call.Output), "\uFFFD")
	if isTrivial(evidence.Quote, call.Output) {
		return evidence, fmt.Errorf("%s from call %d is too little to show anything", shown, c.Call)
	}
	if occurrence := quote.Occurrence(call.Output, spans[i]); occurrence > 1 {
		evidence.Occurrence = occurrence
	}
	return evidence, nil
}

// citesExit reports whether a quote names the call's real exit status.
func citesExit(call Call, quote string) bool {
	match := exitCitation().FindStringSubmatch(text.Line(quote))
	if match == nil || call.Exit == nil || match[1] != strconv.Itoa(*call.Exit) {
		return false
	}
	return strings.ContainsFunc(quote, unicode.IsLetter) || strings.TrimSpace(call.Output) == ""
}

// removeSpaces drops all white space.
func removeSpaces(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return -1
		}
		return r
	}, s)
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// isTrivial reports whether a quote is so short that almost any output would hold it. A lone "0" or "[]" is
// accepted when it is a whole line.
func isTrivial(quote, output string) bool {
	content := strings.Join(strings.FieldsFunc(quote, func(r rune) bool { return !isWordRune(r) }), "")
	if len(content) > 1 || removeSpaces(quote) == removeSpaces(output) {
		return false
	}
	quote = removeSpaces(quote)
	if content == "" && quote != "[]" && quote != "{}" {
		return true
	}
	for line := range strings.Lines(output) {
		if removeSpaces(line) == quote {
			return false
		}
	}
	return true
}
