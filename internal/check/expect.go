package check

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/variable"
	"github.com/proctor-qa/proctor/store"
)

// excerptSize is the most output, in bytes, that a reason quotes.
const excerptSize = 300

// Outcome is the result of one expectation.
type Outcome struct {
	Ruling store.Ruling
	Covers []int
	// Quote is set if the expectation is met. Otherwise Expected and Actual are.
	Expected, Actual, Quote string
	// Reason is one sentence made of Expected and Actual.
	Reason string
	// Manner is set for a jq expression that is not met, and says how: it was false, or could not be applied.
	Manner string
}

// evaluation compares one reply with its check's expectations.
type evaluation struct {
	Result
	// withholdOutput is set when the reply may hold a secret that cannot be masked.
	withholdOutput bool

	documents *[]any
	notJSON   error
}

// conditions splits the check's expectations so that each has one key, and puts those on the status first. Dollar
// signs in the literal Check.Contains are doubled, so that they are not expanded.
func (r *evaluation) conditions() []flow.Expectation {
	c := &r.Check
	split := make([]flow.Expectation, 0, 1+len(c.Contains)+len(c.Expect))
	coversOf := func(e *flow.Expectation) []int {
		if len(e.Covers) == 0 {
			return c.Covers
		}
		return e.Covers
	}
	for i := range c.Expect {
		if e := &c.Expect[i]; e.Exit != nil || e.Status != nil {
			split = append(split, flow.Expectation{Exit: e.Exit, Status: e.Status, Covers: coversOf(e)})
		}
	}
	switch {
	case c.HTTP == "" && (c.Exit != 0 || len(split) == 0):
		split = append(split, flow.Expectation{Exit: &c.Exit, Covers: c.Covers})
	case len(split) == 0:
		split = append(split, flow.Expectation{Covers: c.Covers})
	}
	for _, wanted := range c.Contains {
		split = append(split, flow.Expectation{Contains: new(strings.ReplaceAll(wanted, "$", "$$")), Covers: c.Covers})
	}
	for _, e := range c.Expect {
		if expectedText(e) == nil {
			continue
		}
		for _, one := range []flow.Expectation{
			{Contains: e.Contains}, {NotContains: e.NotContains}, {Equals: e.Equals},
			{Matches: e.Matches}, {NotMatches: e.NotMatches}, {JSON: e.JSON},
		} {
			if expectedText(one) != nil {
				one.Header, one.Covers = e.Header, coversOf(&e)
				split = append(split, one)
			}
		}
	}
	return split
}

// expectedText returns the text of an expectation with one key, or nil if it is on the exit status or HTTP status.
func expectedText(e flow.Expectation) *string {
	return cmp.Or(e.Contains, e.NotContains, e.Equals, e.Matches, e.NotMatches, e.JSON)
}

func isAbsence(e flow.Expectation) bool { return e.NotContains != nil || e.NotMatches != nil }

// isUnexpectedRedirect reports whether the reply is a redirect that the check did not ask for.
func (r *evaluation) isUnexpectedRedirect() bool {
	return r.reply.code/100 == 3 &&
		!slices.ContainsFunc(r.Check.Expect, func(e flow.Expectation) bool { return e.Status != nil })
}

func (r *evaluation) isError() bool {
	return r.Check.HTTP == "" && r.reply.code != 0 || r.reply.code >= http.StatusBadRequest
}

func (r *evaluation) statusMatches(e flow.Expectation) bool {
	switch {
	case e.Exit != nil:
		return r.reply.code == *e.Exit
	case e.Status != nil:
		return slices.Contains(e.Status, r.reply.code)
	}
	return !r.isError()
}

// isUnexpectedError reports whether the reply is an error that the check did not ask for.
func (r *evaluation) isUnexpectedError() bool {
	return r.isError() && slices.ContainsFunc(r.conditions(), func(e flow.Expectation) bool {
		return expectedText(e) == nil && !r.statusMatches(e)
	})
}

// StatusText describes the reply's HTTP status or exit status. It returns "" if there was no reply.
func (r Result) StatusText() string {
	switch {
	case !r.HasReply():
		return ""
	case r.Check.HTTP != "":
		return statusLine(r.reply.code)
	}
	return fmt.Sprintf("exit status %d", r.reply.code)
}

// evaluate rules on each expectation, and sets the result's status. captures holds the captures that failed.
func (r *evaluation) evaluate(ctx context.Context, captures []Outcome) Result {
	result := r.Result
	unexpectedError := r.isUnexpectedError()
	conditions := r.conditions()
	result.Outcomes = make([]Outcome, 0, len(conditions))
	statusHolds := Outcome{Ruling: store.Met, Quote: r.StatusText()}
	var misses []string
	var unverifiedReason string
	for _, e := range conditions {
		outcome := statusHolds
		absence := isAbsence(e)
		switch {
		case expectedText(e) == nil && !r.statusMatches(e):
			outcome = r.wrongStatusOutcome(e)
		case expectedText(e) == nil:
		case e.JSON == nil && len(variable.Names(*expectedText(e))) > 0 &&
			strings.TrimSpace(r.expand(*expectedText(e))) == "":
			return result.withStatus(store.Blocked,
				"%s is empty, so the expectation would test nothing; give it a value", *expectedText(e))
		default:
			outcome = r.evaluateText(ctx, e)
		}
		met := outcome.Ruling == store.Met
		switch {
		case expectedText(e) == nil:
		case unexpectedError && (absence || !met):
			outcome = Outcome{
				Ruling: store.NotShown, Reason: "the check ended with " + r.StatusText() + ", so it did not get that far",
			}
		case e.JSON != nil && !met && ctx.Err() != nil:
			unverifiedReason = context.Cause(ctx).Error()
			outcome = Outcome{Ruling: store.NotShown, Reason: unverifiedReason}
		// A truncated reply can prove only that some text is present.
		case r.reply.truncated && e.Header == "" && (e.Equals != nil || e.JSON != nil || met == absence):
			unverifiedReason = truncatedReason()
			outcome = Outcome{Ruling: store.NotShown, Reason: unverifiedReason}
		case absence && met && e.Header == "" && r.whyAbsenceIsUnproved() != "":
			unverifiedReason = r.whyAbsenceIsUnproved()
			outcome = Outcome{Ruling: store.NotShown, Reason: unverifiedReason}
		}
		outcome.Covers = e.Covers
		if outcome.Ruling == store.NotMet {
			misses = append(misses, outcome.Reason)
		}
		result.Outcomes = append(result.Outcomes, outcome)
	}
	for _, outcome := range captures {
		result.Outcomes = append(result.Outcomes, outcome)
		misses = append(misses, outcome.Reason)
	}
	switch {
	case len(misses) > 0:
		result.Status = store.Failed
		result.Reason = strings.Join(slices.Compact(misses), ", and ")
	case unverifiedReason != "":
		result.Status = store.Unverified
		result.Reason = unverifiedReason
	default:
		result.Status = store.Passed
		result.Reason = ""
	}
	return result
}

func truncatedReason() string {
	return fmt.Sprintf("it printed more than %s, and the rest was not read; filter its output", text.Size(coder.MaxOutput))
}

func (r *evaluation) wrongStatusOutcome(e flow.Expectation) Outcome {
	o := Outcome{Ruling: store.NotMet, Expected: "a status below 400", Actual: r.StatusText()}
	o.Reason = "the status is " + strconv.Itoa(r.reply.code)
	switch {
	case e.Exit != nil:
		o.Expected = fmt.Sprintf("exit status %d", *e.Exit)
		o.Reason = fmt.Sprintf("it exited with %d, not %d", r.reply.code, *e.Exit)
		if match := browserError().FindString(r.masked("", r.reply.output)); match != "" {
			o.Reason = text.Head(strings.TrimSuffix(match, "; use one of:"), excerptSize)
		}
	case e.Status != nil:
		var lines []string
		for _, status := range e.Status {
			lines = append(lines, statusLine(status))
		}
		o.Expected = strings.Join(lines, " or ")
		o.Reason = fmt.Sprintf("%s, not %s", o.Reason, e.Status)
	}
	if strings.TrimSpace(r.reply.output) != "" {
		o.Actual += ": " + r.excerpt("", r.reply.output)
	}
	return o
}

// subject returns the part of the reply that an expectation or a capture reads, and its name for messages.
func (r *evaluation) subject(header string, whole bool) (name, content string) {
	switch {
	case header != "":
		return "the header " + header, strings.Join(r.reply.header.Values(header), "\n")
	case r.Check.HTTP != "":
		return "the body", r.reply.body
	case whole:
		return "the output", r.reply.body
	}
	return "the output", r.reply.output
}

// masked returns a subject with its secrets masked. A header's name may be what marks its value as a secret.
func (r *evaluation) masked(header, content string) string {
	if r.withholdOutput {
		return withheldBriefly
	}
	if header == "" {
		return r.mask(content)
	}
	// Each value is masked by itself, or a second cookie would be taken for an attribute of the first.
	values := strings.Split(content, "\n")
	for i, value := range values {
		values[i] = strings.TrimPrefix(r.mask(header+": "+value), header+": ")
	}
	return strings.Join(values, "\n")
}

// excerpt keeps the end of a command's output, where its error is, and the start of a body.
func (r *evaluation) excerpt(header, content string) string {
	shown := strings.TrimRight(r.masked(header, content), " \t\n")
	switch {
	case header != "" && r.reply.header.Values(header) == nil:
		return "no such header"
	case shown == "":
		return "nothing"
	case r.Check.HTTP != "":
		return quoted(text.Head(shown, excerptSize))
	}
	return quoted(text.Tail(shown, excerptSize))
}

// quoted quotes s. It escapes control characters, which would otherwise be dropped from a message.
func quoted(s string) string {
	if text.Clean(s) != s {
		return strconv.Quote(s)
	}
	return "“" + s + "”"
}

func (r *evaluation) compilePattern(source string) (*regexp.Regexp, error) {
	return regexp.Compile("(?m)" + variable.Replace(source, func(name, _ string) string {
		return "(?:" + regexp.QuoteMeta(r.values[name].Text) + ")"
	}))
}

// evaluateText rules on an expectation with one text key.
func (r *evaluation) evaluateText(ctx context.Context, e flow.Expectation) Outcome {
	name, raw := r.subject(e.Header, e.Equals != nil || e.JSON != nil)
	if e.JSON != nil {
		return r.evaluateJSON(ctx, e, name, raw)
	}
	want := r.expand(*expectedText(e))
	shown := r.mask(quoted(want))
	// Both the cleaned and the raw text are tried. A person does not see colours or carriage returns, but a check may
	// be about them.
	find := func(s string) string {
		if strings.Contains(s, want) {
			return want
		}
		return ""
	}
	var found bool
	switch {
	case e.Equals != nil:
		find = func(s string) string { return s }
		found = trimEnd(text.Clean(raw)) == trimEnd(want) || trimEnd(raw) == trimEnd(want)
		found = found && (e.Header == "" || r.reply.header.Values(e.Header) != nil)
	case e.Matches != nil || e.NotMatches != nil:
		pattern, err := r.compilePattern(*expectedText(e))
		if err != nil {
			return Outcome{Ruling: store.NotMet, Expected: "a valid pattern", Actual: err.Error(), Reason: err.Error()}
		}
		find = pattern.FindString
		shown = "a match for " + shown
		found = pattern.MatchString(text.Clean(raw)) || raw != text.Clean(raw) && pattern.MatchString(raw)
	default:
		found = strings.Contains(text.Clean(raw), want) || strings.Contains(raw, want)
	}

	absence := isAbsence(e)
	o := Outcome{Ruling: store.NotMet}
	switch {
	case found && !absence:
		return Outcome{
			Ruling: store.Met, Quote: cmp.Or(text.Head(trimEnd(find(r.masked(e.Header, raw))), excerptSize), r.StatusText()),
		}
	case absence && !found:
		return Outcome{Ruling: store.Met, Quote: fmt.Sprintf("%s lacks %s", name, shown)}
	case absence:
		o.Expected = fmt.Sprintf("%s without %s", name, shown)
		o.Actual = r.excerpt(e.Header, raw)
		masked := r.masked(e.Header, raw)
		if match := find(masked); match != "" {
			o.Actual = quoted(lineAround(masked, match))
		}
		o.Reason = fmt.Sprintf("%s has %s", name, shown)
	case e.Equals != nil:
		o.Expected = shown
		o.Actual = r.excerpt(e.Header, raw)
		o.Reason = fmt.Sprintf("%s is %s, not %s", name, o.Actual, shown)
	default:
		o.Expected = fmt.Sprintf("%s with %s", name, shown)
		o.Actual = r.excerpt(e.Header, raw)
		o.Reason = fmt.Sprintf("%s lacks %s", name, shown)
	}
	return o
}

func trimEnd(s string) string { return strings.TrimRight(s, " \t\r\n") }

// lineAround returns the line of s that holds part, shortened on both sides.
func lineAround(s, part string) string {
	before, after, _ := strings.Cut(s, part)
	before = before[strings.LastIndexByte(before, '\n')+1:]
	after, _, _ = strings.Cut(after, "\n")
	return text.Tail(before, excerptSize/2) + text.Head(part, excerptSize) + text.Head(after, excerptSize/2)
}

// transcriptText returns the reply as it is written to the transcript.
func (r *evaluation) transcriptText() string {
	switch {
	case r.Check.HTTP == "" && r.withholdOutput:
		return withheld
	case r.Check.HTTP == "":
		return r.masked("", r.reply.output)
	case r.withholdOutput:
		return statusLine(r.reply.code) + "\n\n" + withheld
	}
	return r.mask(r.responseHead()) + "\n" + r.masked("", r.reply.body)
}
