package judge

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

const (
	maxReply = 16000
	// maxPartSize applies even to a huge context, because models miss more in longer input.
	maxPartSize = 240 << 10
	minPartSize = 1000
	maxParts    = 64
	// roomForDetails is the least room in which the system prompt includes its details. It is about what a context
	// of 8,000 tokens leaves.
	roomForDetails = 15000
	// splitOverlap is how many bytes are repeated where a line has to be split.
	splitOverlap = 100
	// framingSize is the room for the markers and headings around a piece of output.
	framingSize = 200
)

const failedChecksHeading = "Pinned checks that failed. Report the cause of each in bugs. A check may be out of date, " +
	"so rule on a criterion by its own words, not by what the check expected; if it holds, the cause is the test"

//go:embed prompt.txt
var rulesPrompt string

//go:embed details.txt
var detailsPrompt string

// systemPrompt leaves the details out for a small context, where they would crowd out the evidence.
func systemPrompt(m llm.Model) string {
	if llm.PromptBudget(m, maxReply) < roomForDetails {
		return rulesPrompt
	}
	return rulesPrompt + detailsPrompt
}

func promptOverhead(m llm.Model) int {
	return len(llm.Request{System: systemPrompt(m), Schema: llm.SchemaFor[reply]()}.Instructions())
}

// promptBuilder lays out a case for a model, with its calls split into parts that each fit in one request.
type promptBuilder struct {
	// delimiter marks where untrusted data starts and ends. It is a hash of that data, so the data cannot contain
	// it.
	delimiter string
	// stepText describes the step, and starts every prompt.
	stepText string
	parts    []string
	// listLimit is the room for each list of background, such as the notes or the known findings.
	listLimit int
}

func newPromptBuilder(c Case, room int) (*promptBuilder, error) {
	hash := sha256.New()
	for _, call := range c.Calls {
		_, _ = fmt.Fprint(hash, call.Command, call.Output)
	}
	_, _ = fmt.Fprint(hash, c.Facts, c.Leads, c.FailedChecks, describeFindings(c.Earlier), describeFindings(c.Known))
	p := &promptBuilder{delimiter: fmt.Sprintf("%x", hash.Sum(nil)[:6]), listLimit: max(room/12, 0)}
	p.stepText = p.describeStep(c)
	// Leave room for two more lists: the quotes from earlier parts, and the mistakes of a first answer.
	size := room - len(p.stepText) - 2*p.listLimit - len(secondLookAdvice) - framingSize
	if size < minPartSize {
		return nil,
			errors.New(
				"the step leaves the model no room for evidence; shorten the step, or use a larger context and set context_tokens in config.yaml",
			)
	}
	p.packCalls(c.Calls, size)
	if len(p.parts) > maxParts {
		return nil,
			fmt.Errorf(
				"the step's output needs more than %d requests to judge; have it print less, or use a model with a larger context",
				maxParts,
			)
	}
	return p, nil
}

// fence puts untrusted content between two markers that hold the delimiter.
func (p *promptBuilder) fence(name, content string) string {
	return fmt.Sprintf("<<%s %s>>\n%s\n<<end %s>>\n", name, p.delimiter, strings.TrimSuffix(content, "\n"), p.delimiter)
}

// describeStep writes the part of the prompt that describes the step. Background may be shortened, but criteria
// and branches never are.
func (p *promptBuilder) describeStep(c Case) string {
	var out strings.Builder
	fmt.Fprintf(&out, "This message's code is %s.\n", p.delimiter)
	field := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&out, "%s: %s\n", name, text.Head(value, 2*p.listLimit))
		}
	}
	field("Goal of the test", c.Goal)
	field("Step", c.Step.Title)
	field("Task", c.Step.Do)
	field("Look closely at", strings.Join(c.Step.Points, "; "))
	background := func(heading string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintf(&out, "\n%s:\n%s", heading, p.fence("list", text.Head("- "+strings.Join(lines, "\n- "), p.listLimit)))
		}
	}
	var notes []string
	for _, note := range c.Notes {
		notes = append(notes, strings.TrimPrefix(note.Title+": "+note.Text, ": "))
	}
	background("Notes", notes)
	background("Facts from earlier steps", c.Facts)
	background(failedChecksHeading, c.FailedChecks)
	background("Problems that the tester mentions; leads, not evidence", c.Leads)
	background("Findings of earlier steps in this run, by id", describeFindings(c.Earlier))
	onlyFromPastRuns := slices.DeleteFunc(slices.Clone(c.Known), func(known store.Finding) bool {
		return slices.ContainsFunc(c.Earlier, func(f store.Finding) bool { return f.ID == known.ID })
	})
	background("Known findings, by id", describeFindings(onlyFromPastRuns))
	if len(c.Step.Branches) > 0 {
		out.WriteString("\nBranches:\n")
	}
	for _, branch := range c.Step.Branches {
		fmt.Fprintf(&out, "- to %q when %s\n", branch.To, text.Line(branch.When))
	}
	out.WriteString("\nCriteria:\n")
	for i, criterion := range c.Criteria {
		fmt.Fprintf(&out, "%d. %s\n", i+1, text.Line(criterion))
	}
	if len(c.Criteria) == 0 {
		out.WriteString("None; leave criteria empty.\n")
	}
	return out.String()
}

// describeFindings adds what was seen to each title, since the same bug can be given many titles.
func describeFindings(findings []store.Finding) []string {
	var lines []string
	for _, f := range findings {
		line := f.ID + ": " + text.Line(f.Title)
		if f.Actual != "" {
			line += " (seen: " + text.Head(text.Line(f.Actual), maxSentence) + ")"
		}
		lines = append(lines, line)
	}
	return lines
}

// packCalls packs the calls into parts of about size bytes. Every byte of output is in some part.
func (p *promptBuilder) packCalls(calls []Call, size int) {
	var part strings.Builder
	flush := func() {
		p.parts = append(p.parts, part.String())
		part.Reset()
	}
	for _, call := range calls {
		heading := fmt.Sprintf("\nCall %d (%s; %s)\n", call.Number, text.Line(call.Tool), call.status())
		// The command comes last, because a small model quotes whatever follows the call's number.
		command := "Its command, which is no evidence:\n" + p.fence("command", text.Head(call.Command, size/4))
		limit := size - len(heading) - len(command) - framingSize
		pieces := splitOutput(call.Output, max(limit, 2*splitOverlap))
		for i, piece := range pieces {
			entry := heading + p.fence("output", piece)
			if len(pieces) > 1 {
				entry = heading + fmt.Sprintf("Piece %d of %d of its output:\n", i+1, len(pieces)) + p.fence("output", piece)
			} else if strings.TrimSpace(piece) == "" {
				entry = heading + "It printed nothing.\n"
			}
			entry += command
			if part.Len() > 0 && part.Len()+len(entry) > size {
				flush()
			}
			part.WriteString(entry)
		}
	}
	flush()
}

// splitOutput cuts s into pieces of at most limit bytes, at line ends where it can.
func splitOutput(s string, limit int) []string {
	var all []string
	runeStart := func(i int) int {
		for back := 1; back < utf8.UTFMax && !utf8.RuneStart(s[i]); back++ {
			i--
		}
		return i
	}
	for len(s) > limit {
		end := strings.LastIndexByte(s[:limit], '\n') + 1
		next := end
		if end < limit/2 {
			end = runeStart(limit)
			next = runeStart(limit - splitOverlap)
		}
		all = append(all, s[:end])
		s = s[next:]
	}
	return append(all, s)
}

func (call Call) status() string {
	status := "finished"
	switch {
	case !call.Finished:
		status = "never finished, so it proves nothing"
	case call.Exit != nil:
		status = exitQuote(*call.Exit)
	}
	if call.Pinned {
		status += "; a pinned check"
	}
	if call.Cut {
		status += "; the end of its output was lost, so it cannot show that a criterion is met"
	}
	return status
}

// prompt returns the prompt for one part. earlier is the evidence from the parts before it that has not decided a
// criterion yet.
func (p *promptBuilder) prompt(part int, earlier []store.Evidence) string {
	if len(p.parts) == 1 {
		return p.stepText + p.parts[0]
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%s\nThis is part %d of %d of the calls; the others are judged apart. "+
		"What it does not settle is not_shown, with any evidence that a later part may need.\n",
		p.stepText, part+1, len(p.parts))
	if len(earlier) > 0 {
		var quotes strings.Builder
		for _, e := range earlier {
			fmt.Fprintf(&quotes, "call %d: %s\n", e.Call, text.Line(e.Quote))
		}
		out.WriteString("Quotes from earlier parts:\n" + p.fence("list", text.Tail(quotes.String(), p.listLimit)))
	}
	return out.String() + p.parts[part]
}
