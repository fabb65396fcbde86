package evidence

import (
	"encoding/json"
	"fmt"
	"image"
	_ "image/jpeg" // Screenshots are described by their size.
	_ "image/png"
	"regexp"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/triage/playwright"
	"github.com/proctor-qa/proctor/store"
)

// The kinds of item.
const (
	KindError     = "error"
	KindRequest   = "request"
	KindException = "exception"
	KindSource    = "source"
	KindPage      = "page"
	KindActions   = "actions"
	KindConsole   = "console"
	KindOutput    = "output"
	KindFiles     = "attachments"
	KindPatch     = "patch"
)

const (
	withheld        = "[withheld]"
	withheldComment = "/* " + withheld + " */"
	maskedString    = "[masked:secret]"
)

const (
	maxItemSize = 4000
	maxPageSize = 3000
	maxLineSize = 300
	// maxListed bounds each list in an item: actions, requests, lines of output.
	maxListed = 12
	// maxSamples is how many different failures of a group are shown in full.
	maxSamples = 2
	// maxPlaces is how many failures of a group have their source shown.
	maxPlaces = 60
)

// itemBuilder makes the items of one group.
type itemBuilder struct {
	*Packet
	items       []store.Item
	tally       Tally
	groupMasker groupMasker
}

func (b *itemBuilder) omit(kind string, n int) {
	if n > 0 {
		b.tally.Omissions[kind] += n
	}
}

func (b *itemBuilder) withhold(kind string) string {
	b.omit(kind, 1)
	return withheld
}

func (b *itemBuilder) withholdField(string) string { return b.withhold("field values") }

func (b *itemBuilder) mask(s string) string {
	masked, n := b.groupMasker.maskAndCount(s)
	b.tally.Redactions += n
	return masked
}

// truncate shortens text that is already masked. Cutting first could leave half of a secret, which would not be
// recognised.
func (b *itemBuilder) truncate(masked string, limit int) string {
	if len(masked) > limit {
		b.omit("ends of long texts", 1)
	}
	return text.Head(masked, limit)
}

// maskCode masks file names and code. It masks only the run's secrets, because the group's typed values may be
// ordinary words.
func (b *itemBuilder) maskCode(s string) string {
	masked, n := groupMasker{long: b.masker}.maskAndCount(s)
	b.tally.Redactions += n
	return masked
}

// addMasked adds an item whose content is already masked, unless it is empty or a duplicate.
func (b *itemBuilder) addMasked(kind, title, content string) {
	content = b.truncate(strings.TrimRight(content, "\n"), maxItemSize)
	if content != "" && !slices.ContainsFunc(b.items, func(item store.Item) bool { return item.Text == content }) {
		b.items = append(b.items,
			store.Item{Kind: kind, Title: b.truncate(text.Line(b.maskCode(title)), maxLineSize), Text: content})
	}
}

// addList shows the end of a list, which is nearest to the failure.
func (b *itemBuilder) addList(kind, title string, lines []string) {
	extra := max(0, len(lines)-maxListed)
	b.omit("earlier "+kind+" lines", extra)
	var out strings.Builder
	for _, line := range lines[extra:] {
		out.WriteString(b.truncate(text.Line(b.mask(line)), 2*maxLineSize) + "\n")
	}
	b.addMasked(kind, title, out.String())
}

// distinct returns the first failure for each key, up to limit.
func distinct(failures []*failure, limit int, key func(*failure) string) []*failure {
	var found []*failure
	seen := map[string]bool{}
	for _, f := range failures {
		if k := key(f); !seen[k] && len(found) < limit {
			seen[k] = true
			found = append(found, f)
		}
	}
	return found
}

// tracedFirst puts the failures with the most evidence before the others.
func tracedFirst(failures []*failure) []*failure {
	var traced, others []*failure
	for _, f := range failures {
		if f.hasPage {
			traced = append(traced, f)
		} else {
			others = append(others, f)
		}
	}
	return append(traced, others...)
}

func (b *itemBuilder) addGroup(failures []*failure) {
	samples := distinct(tracedFirst(failures), maxSamples, func(f *failure) string { return f.keys[0] })
	b.omit("failures like those shown", len(failures)-len(samples))
	for _, f := range samples {
		b.addFailure(f)
	}
	b.addSource(distinct(failures, maxPlaces, func(f *failure) string { return fmt.Sprint(stackOf(f)) }))
}

func (b *itemBuilder) addFailure(f *failure) {
	attempt := f.test.BestAttempt()
	name := b.Name(f.test).String()
	errors := attempt.Errors
	if len(errors) == 0 {
		errors = []playwright.Error{mainError(attempt)}
	}
	var messages []string
	for _, e := range errors {
		messages = append(messages, b.errorText(f, e))
	}
	b.addMasked(KindError, name, strings.Join(messages, "\n\n"))

	// A trace that cannot be read was reported when the failures were grouped.
	if trace, _ := f.trace(); trace != nil {
		b.addTrace(trace, f)
	}
	if snapshot, err := f.snapshot(); err != nil {
		b.omit("unreadable attachments", 1)
	} else if snapshot != "" {
		b.addMasked(KindPage, "accessibility snapshot at the failure",
			b.relevantLines(b.filterSnapshot(snapshot), &f.symptom))
	}
	b.addFreeText(KindOutput, "what the test printed",
		slices.Collect(strings.Lines(testOutput(&attempt))), b.policy.Output)
	b.addAttachments(f.files, attempt.Attachments)
}

func testOutput(attempt *playwright.Attempt) string {
	var all strings.Builder
	for _, output := range slices.Concat(attempt.Stdout, attempt.Stderr) {
		all.WriteString(output.Text + string(output.Buffer))
	}
	return all.String()
}

// addFreeText adds the lines only if the policy allows it, because a secret in free text cannot be recognised by
// its shape.
func (b *itemBuilder) addFreeText(kind, title string, lines []string, allowed bool) {
	if allowed {
		b.addList(kind, title, lines)
	} else {
		b.omit(kind+" lines", len(lines))
	}
}

var (
	// requestLine starts a request in a call log. The \S+ matches an arrow, which Windows PowerShell saves as three
	// other characters.
	requestLine  = lazy.Regexp(`(?m)^[ -]*\S+ [A-Z]+ https?://`)
	urlPattern   = lazy.Regexp(`https?://[^\s"'<>]+`)
	responseText = lazy.Regexp(`(?s)\nResponse text:\n(.*)`)
)

func (b *itemBuilder) errorText(f *failure, e playwright.Error) string {
	e.Message = replaceSubmatches(responseText(), e.Message, func(m []string) string {
		return "\nResponse text: " + b.filterResponse(m[1])
	})
	message := replaceFields(e, b.withholdField)
	if at := requestLine().FindStringIndex(message); at != nil {
		callLog := urlPattern().ReplaceAllStringFunc(message[at[0]:], b.withoutQueryValues)
		message = message[:at[0]] + replaceSubmatches(headerLine(), callLog, func(m []string) string {
			if isPlainHeader(m[2]) {
				return m[0]
			}
			return m[1] + m[2] + ": " + b.withhold("header values")
		})
	}
	message = b.mask(message)
	for _, place := range e.Stack {
		if name, ok := f.files.Report.InProject(place.File); ok {
			message += fmt.Sprintf("\n    at %s:%d", b.maskCode(name), place.Line)
		}
	}
	return message
}

func replaceSubmatches(pattern *regexp.Regexp, s string, with func(match []string) string) string {
	return pattern.ReplaceAllStringFunc(s, func(found string) string { return with(pattern.FindStringSubmatch(found)) })
}

var queryValue = lazy.Regexp(`([?&#][^=&#\s]*=)[^&#\s]+`)

// withoutQueryValues keeps the names in a query and withholds the values.
func (b *itemBuilder) withoutQueryValues(address string) string {
	return replaceSubmatches(queryValue(), address, func(m []string) string { return m[1] + b.withhold("query values") })
}

var errorFields = []string{
	"error", "errors", "message", "code", "status", "title", "detail", "reason", "type", "error_description",
}

// filterResponse keeps the fields of a failed request's body that explain the failure.
func (b *itemBuilder) filterResponse(body string) string {
	var value any
	// Only an object has field names, which tell an error message from data.
	if json.Unmarshal([]byte(body), &value) != nil || !strings.Contains(body, `":`) {
		return b.withhold("response bodies")
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(b.keepErrorFields(value)) != nil {
		return b.withhold("response bodies")
	}
	return strings.TrimSpace(out.String())
}

func (b *itemBuilder) keepErrorFields(value any) any {
	switch v := value.(type) {
	case []any:
		for i := range v {
			v[i] = b.keepErrorFields(v[i])
		}
	case map[string]any:
		for key := range v {
			if slices.Contains(errorFields, strings.ToLower(key)) {
				v[key] = b.keepErrorFields(v[key])
			} else {
				v[key] = b.withhold("response fields")
			}
		}
	}
	return value
}

func (b *itemBuilder) addTrace(trace *playwright.Trace, f *failure) {
	var failed, answered, actions []string
	for i := range trace.Requests {
		request := &trace.Requests[i]
		if request.Asset && !request.Failed() || strings.Contains(request.ResponseMediaType, "javascript") {
			continue
		}
		line := request.Method + " " + b.withoutQueryValues(request.URL)
		switch {
		case request.Status < 1:
			line += " got no answer " + request.Failure
		case request.Failed() && request.ResponseBody != "":
			line += fmt.Sprintf(" answered %d: %s", request.Status, b.filterResponse(request.ResponseBody))
		default:
			line += fmt.Sprintf(" answered %d", request.Status)
		}
		if isExternalFault(request, trace.URL) {
			failed = append(failed, line)
		} else {
			answered = append(answered, line)
		}
	}
	for _, action := range trace.Actions {
		line := action.Name + " " + b.withoutQueryValues(action.Target)
		if action.Failed {
			line += " (failed)"
		}
		actions = append(actions, line)
	}
	b.omit("typed values", len(trace.Typed))
	b.addList(KindRequest, "requests that failed", failed)
	b.addList(KindException, "uncaught exceptions in the page", trace.Exceptions)
	b.addList(KindActions, "the test's last actions", actions)
	b.addList(KindActions, "the last other requests", answered)
	if trace.Page != nil && trace.PageIsEarlier {
		b.omit("pages from before the failure", 1)
	} else if trace.Page != nil {
		title := "elements of " + b.mask(b.withoutQueryValues(trace.URL)) + " at the failure"
		b.addMasked(KindPage, title, b.relevantLines(b.outline(trace.Page, trace.TestID, 0), &f.symptom))
	}
	b.addFreeText(KindConsole, "browser console", trace.Console, b.policy.Console)
}

func (b *itemBuilder) addAttachments(files *playwright.Files, attachments []playwright.Attachment) {
	var lines []string
	for _, a := range attachments {
		if a.Name == "trace" || a.Name == "error-context" {
			continue
		}
		b.omit("attachment contents", 1)
		lines = append(lines, fmt.Sprintf("%s (%s): %s", a.Name, a.ContentType, attachmentSize(files, a)))
	}
	b.addList(KindFiles, "attachments, not included", lines)
}

func attachmentSize(files *playwright.Files, a playwright.Attachment) string {
	if a.Path == "" {
		return text.Size(int64(len(a.Body)))
	}
	file, size, err := files.Attachment(a.Path)
	if err != nil {
		return "not found"
	}
	defer func() { _ = file.Close() }()
	if picture, _, err := image.DecodeConfig(file); err == nil {
		return fmt.Sprintf("%dx%d pixels, %s", picture.Width, picture.Height, text.Size(size))
	}
	return text.Size(size)
}
