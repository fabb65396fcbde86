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
	"github.com/proctor-qa/proctor/internal/jq"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/variable"
	"github.com/proctor-qa/proctor/store"
)

// excerptSize bounds what is repeated of an output in a reason.
const excerptSize = 300

// Outcome is how one expectation came out.
type Outcome struct {
	Ruling store.Ruling
	Covers []int
	// Expected and Actual are set unless it is met; Quote is set if it is.
	Expected, Actual, Quote string
	// Reason is one sentence made of Expected and Actual.
	Reason string
}

// reading is a reply that is being held against its check.
type reading struct {
	Result
	// hidden is set when the reply may hold a secret that cannot be masked.
	hidden bool

	documents *[]any
	notJSON   error
}

// tests lists the check's expectations with one key each, the ending first.
// The texts of the literal ones have their dollars doubled.
func (r *reading) tests() []flow.Expectation {
	c := r.Check
	var endings, texts []flow.Expectation
	for _, wanted := range c.Contains {
		texts = append(texts, flow.Expectation{Contains: new(strings.ReplaceAll(wanted, "$", "$$")), Covers: c.Covers})
	}
	for _, e := range c.Expect {
		if len(e.Covers) == 0 {
			e.Covers = c.Covers
		}
		if e.Exit != nil || e.Status != nil {
			endings = append(endings, flow.Expectation{Exit: e.Exit, Status: e.Status, Covers: e.Covers})
		}
		for _, one := range []flow.Expectation{{Contains: e.Contains}, {NotContains: e.NotContains}, {Equals: e.Equals}, {Matches: e.Matches}, {NotMatches: e.NotMatches}, {JSON: e.JSON}} {
			if wanted(one) != nil {
				one.Header, one.Covers = e.Header, e.Covers
				texts = append(texts, one)
			}
		}
	}
	switch {
	case c.HTTP == "" && (c.Exit != 0 || len(endings) == 0):
		endings = append(endings, flow.Expectation{Exit: &c.Exit, Covers: c.Covers})
	case len(endings) == 0:
		endings = append(endings, flow.Expectation{Covers: c.Covers})
	}
	return append(endings, texts...)
}

// wanted returns the text of an expectation with one key; nil if it is about the ending.
func wanted(e flow.Expectation) *string {
	return cmp.Or(e.Contains, e.NotContains, e.Equals, e.Matches, e.NotMatches, e.JSON)
}

func isAbsence(e flow.Expectation) bool { return e.NotContains != nil || e.NotMatches != nil }

// strayRedirect reports whether the reply is a redirect that the check did not ask for.
func (r *reading) strayRedirect() bool {
	return r.reply.code/100 == 3 && !slices.ContainsFunc(r.Check.Expect, func(e flow.Expectation) bool { return e.Status != nil })
}

func (r *reading) isError() bool {
	return r.Check.HTTP == "" && r.reply.code != 0 || r.reply.code >= http.StatusBadRequest
}

func (r *reading) endingHolds(e flow.Expectation) bool {
	switch {
	case e.Exit != nil:
		return r.reply.code == *e.Exit
	case e.Status != nil:
		return slices.Contains(e.Status, r.reply.code)
	}
	return !r.isError()
}

// brokeOff reports whether the reply is an error that the check did not ask for.
func (r *reading) brokeOff() bool {
	return r.isError() && slices.ContainsFunc(r.tests(), func(e flow.Expectation) bool { return wanted(e) == nil && !r.endingHolds(e) })
}

// Ending gives the reply's status or exit status in words; "" if there was no reply.
func (r Result) Ending() string {
	switch {
	case !r.Answered():
		return ""
	case r.Check.HTTP != "":
		return statusLine(r.reply.code)
	}
	return fmt.Sprintf("exit status %d", r.reply.code)
}

// judge rules on each expectation. captures are the outcomes of those that found nothing.
func (r *reading) judge(ctx context.Context, captures []Outcome) Result {
	result, brokeOff := r.Result, r.brokeOff()
	result.Outcomes = nil
	var misses []string
	var unread string
	for _, e := range r.tests() {
		outcome := Outcome{Ruling: store.Met, Quote: r.Ending()}
		absence := isAbsence(e)
		switch {
		case wanted(e) == nil && !r.endingHolds(e):
			outcome = r.wrongEnding(e)
		case wanted(e) == nil:
		case e.JSON == nil && len(variable.Names(*wanted(e))) > 0 && strings.TrimSpace(r.expand(*wanted(e))) == "":
			return result.ended(store.Blocked, "%s is empty, so the expectation would test nothing; give it a value", *wanted(e))
		default:
			outcome = r.test(ctx, e)
		}
		held := outcome.Ruling == store.Met
		switch {
		case wanted(e) == nil:
		case brokeOff && (absence || !held):
			outcome = Outcome{Ruling: store.NotShown, Reason: "the check ended with " + r.Ending() + ", so it did not get that far"}
		// Only text that was found says anything of a reply that was not read to its end.
		case r.reply.cut && e.Header == "" && (e.Equals != nil || e.JSON != nil || held == absence):
			unread = tooLong()
			outcome = Outcome{Ruling: store.NotShown, Reason: unread}
		case absence && held && e.Header == "" && r.strayRedirect():
			unread = "the reply is " + r.Ending() + ", and what a redirect lacks says nothing of the page; request its Location, or expect its status"
			outcome = Outcome{Ruling: store.NotShown, Reason: unread}
		}
		if outcome.Covers = e.Covers; outcome.Ruling == store.NotMet {
			misses = append(misses, outcome.Reason)
		}
		result.Outcomes = append(result.Outcomes, outcome)
	}
	for _, outcome := range captures {
		result.Outcomes, misses = append(result.Outcomes, outcome), append(misses, outcome.Reason)
	}
	switch {
	case len(misses) > 0:
		result.Status, result.Reason = store.Failed, strings.Join(slices.Compact(misses), ", and ")
	case unread != "":
		result.Status, result.Reason = store.Unverified, unread
	default:
		result.Status, result.Reason = store.Passed, ""
	}
	return result
}

func tooLong() string {
	return fmt.Sprintf("it printed more than %s, and the rest was not read; filter its output", text.Size(coder.MaxOutput))
}

func (r *reading) wrongEnding(e flow.Expectation) Outcome {
	o := Outcome{Ruling: store.NotMet, Expected: "a status below 400", Actual: r.Ending()}
	o.Reason = "the status is " + strconv.Itoa(r.reply.code)
	switch {
	case e.Exit != nil:
		o.Expected, o.Reason = fmt.Sprintf("exit status %d", *e.Exit), fmt.Sprintf("it exited with %d, not %d", r.reply.code, *e.Exit)
		if said := browserError().FindString(r.masked("", r.reply.output)); said != "" {
			o.Reason = text.Head(strings.TrimSuffix(said, "; use one of:"), excerptSize)
		}
	case e.Status != nil:
		var lines []string
		for _, status := range e.Status {
			lines = append(lines, statusLine(status))
		}
		o.Expected, o.Reason = strings.Join(lines, " or "), fmt.Sprintf("%s, not %s", o.Reason, e.Status)
	}
	if strings.TrimSpace(r.reply.output) != "" {
		o.Actual += ": " + r.excerpt("", r.reply.output)
	}
	return o
}

// subject returns the text that an expectation or a capture looks at, and what it is called.
func (r *reading) subject(header string, whole bool) (name, content string) {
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

// masked gives a subject as it may be shown. A header's name may be what marks its value as a secret.
func (r *reading) masked(header, content string) string {
	if r.hidden {
		return withheldBriefly
	}
	if header == "" {
		return r.safe(content)
	}
	return strings.TrimPrefix(r.safe(header+": "+strings.ReplaceAll(content, "\n", "; ")), header+": ")
}

// excerpt keeps the end of a command's output, where its error is, and the start of a body.
func (r *reading) excerpt(header, content string) string {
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

// quoted spells out control characters, which would be dropped from a message.
func quoted(s string) string {
	if text.Clean(s) != s {
		return strconv.Quote(s)
	}
	return "“" + s + "”"
}

func (r *reading) pattern(source string) (*regexp.Regexp, error) {
	return regexp.Compile("(?m)" + variable.Replace(source, func(name, _ string) string { return "(?:" + regexp.QuoteMeta(r.values[name].Text) + ")" }))
}

// test rules on an expectation with one text key.
func (r *reading) test(ctx context.Context, e flow.Expectation) Outcome {
	name, raw := r.subject(e.Header, e.Equals != nil || e.JSON != nil)
	if e.JSON != nil {
		return r.testJSON(ctx, e, name, raw)
	}
	want := r.expand(*wanted(e))
	shown := r.safe(quoted(want))
	// Colours and carriage returns are not part of what a person reads, but a check may be about them.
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
		pattern, err := r.pattern(*wanted(e))
		if err != nil {
			return Outcome{Ruling: store.NotMet, Expected: "a valid pattern", Actual: err.Error(), Reason: err.Error()}
		}
		find, shown = pattern.FindString, "a match for "+shown
		found = pattern.MatchString(text.Clean(raw)) || raw != text.Clean(raw) && pattern.MatchString(raw)
	default:
		found = strings.Contains(text.Clean(raw), want) || strings.Contains(raw, want)
	}

	absence := isAbsence(e)
	o := Outcome{Ruling: store.NotMet}
	switch {
	case found && !absence:
		return Outcome{Ruling: store.Met, Quote: cmp.Or(text.Head(trimEnd(find(r.masked(e.Header, raw))), excerptSize), r.Ending())}
	case absence && !found:
		return Outcome{Ruling: store.Met, Quote: fmt.Sprintf("%s lacks %s", name, shown)}
	case absence:
		o.Expected, o.Actual = fmt.Sprintf("%s without %s", name, shown), r.excerpt(e.Header, raw)
		masked := r.masked(e.Header, raw)
		if match := find(masked); match != "" {
			o.Actual = quoted(around(masked, match))
		}
		o.Reason = fmt.Sprintf("%s has %s", name, shown)
	case e.Equals != nil:
		o.Expected, o.Actual = shown, r.excerpt(e.Header, raw)
		o.Reason = fmt.Sprintf("%s is %s, not %s", name, o.Actual, shown)
	default:
		o.Expected, o.Actual = fmt.Sprintf("%s with %s", name, shown), r.excerpt(e.Header, raw)
		o.Reason = fmt.Sprintf("%s lacks %s", name, shown)
	}
	return o
}

func trimEnd(s string) string { return strings.TrimRight(s, " \t\r\n") }

// around returns the line of s that holds part, shortened on both sides.
func around(s, part string) string {
	before, after, _ := strings.Cut(s, part)
	before = before[strings.LastIndexByte(before, '\n')+1:]
	after, _, _ = strings.Cut(after, "\n")
	return text.Tail(before, excerptSize/2) + text.Head(part, excerptSize) + text.Head(after, excerptSize/2)
}

// parsed returns the JSON in a subject. The body is decoded once for all that look at it.
func (r *reading) parsed(header, raw string) ([]any, error) {
	if header != "" {
		return jq.DecodeAll(raw)
	}
	if r.documents == nil {
		documents, err := jq.DecodeAll(raw)
		if err != nil && raw != text.Clean(raw) {
			documents, err = jq.DecodeAll(text.Clean(raw))
		}
		r.documents, r.notJSON = &documents, err
	}
	return *r.documents, r.notJSON
}

func (r *reading) bind(source string) (jq.Bound, error) {
	expression, err := jq.Parse(source)
	if err != nil {
		return jq.Bound{}, err
	}
	return expression.Bind(func(name string) variable.Value { return r.values[name] }), nil
}

func (r *reading) testJSON(ctx context.Context, e flow.Expectation, name, raw string) Outcome {
	o := Outcome{Ruling: store.NotMet, Expected: *e.JSON}
	expression, err := r.bind(*e.JSON)
	inputs, notJSON := r.parsed(e.Header, raw)
	var results []any
	if err == nil && notJSON == nil {
		results, err = expression.Run(ctx, inputs)
	}
	if jq.OnlyTrue(results) {
		return Outcome{Ruling: store.Met, Quote: *e.JSON}
	}
	shown, _ := jq.DecodeAll(r.masked(e.Header, raw))
	switch {
	case notJSON != nil:
		o.Actual = fmt.Sprintf("%s is not JSON: %s", name, r.excerpt(e.Header, raw))
	case r.hidden:
		o.Actual = withheldBriefly
	case err != nil:
		// jq's message quotes the start of a value, and half a secret would not be masked.
		_, err = expression.Run(ctx, shown)
		o.Actual = fmt.Sprintf("jq cannot apply it to %s", r.excerpt(e.Header, raw))
		if err != nil {
			o.Actual += ": " + err.Error()
		}
	default:
		o.Actual = text.Head(r.safe(expression.Explain(ctx, inputs, shown)), 2*excerptSize)
		if len(results) == 1 && results[0] != false {
			o.Actual += ", not true"
		}
	}
	o.Reason = fmt.Sprintf("expected %s, but %s", o.Expected, o.Actual)
	return o
}

// shown is the reply as the transcript has it.
func (r *reading) shown() string {
	switch {
	case r.Check.HTTP == "" && r.hidden:
		return withheld
	case r.Check.HTTP == "":
		return r.masked("", r.reply.output)
	case r.hidden:
		return statusLine(r.reply.code) + "\n\n" + withheld
	}
	return r.safe(r.head()) + "\n" + r.masked("", r.reply.body)
}
