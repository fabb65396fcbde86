package evidence

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/triage/playwright"
)

const maxIndent = 8

var (
	invisibleTags = []string{"script", "style", "noscript", "template", "svg", "meta", "link", "base"}
	controlTags   = []string{"a", "button", "input", "select", "textarea", "form", "iframe", "dialog", "img"}
	landmarkTags  = []string{"header", "nav", "aside", "footer", "main"}
	// locatorAttributes lists the attributes that a locator can use. A field's value is not among them.
	locatorAttributes = []string{
		"id", "role", "aria-label", "name", "type", "placeholder", "alt",
		"title", "for", "href", "disabled", "hidden", "aria-hidden", "aria-invalid",
	}
)

// outline lists, one to a line, the elements that have text or that a locator could name.
func (b *itemBuilder) outline(node *playwright.Node, testID string, depth int) []string {
	if node.Tag == "" || slices.Contains(invisibleTags, node.Tag) {
		return nil
	}
	var attributes, content strings.Builder
	for _, name := range append([]string{testID}, locatorAttributes...) {
		if value, has := node.Attributes[name]; has {
			if name == "href" {
				value = b.withoutQueryValues(value)
			}
			fmt.Fprintf(&attributes, " %s=%q", name, value)
		}
	}
	for _, child := range node.Children {
		content.WriteString(child.Text)
	}
	words := strings.Join(strings.Fields(content.String()), " ")
	if words != "" && (node.Tag == "textarea" || node.Attributes["contenteditable"] == "true") {
		words = b.withhold("field values")
	} else if node.Attributes["__playwright_value_"] != "" {
		b.omit("field values", 1)
	}
	var lines []string
	if attributes.Len() > 0 || words != "" || slices.Contains(controlTags, node.Tag) ||
		slices.Contains(landmarkTags, node.Tag) {
		if class := node.Attributes["class"]; class != "" && len(class) < 80 {
			fmt.Fprintf(&attributes, " class=%q", class)
		}
		lines = []string{strings.Repeat(" ", min(depth, maxIndent)) + "<" + node.Tag + attributes.String() + ">" + words}
		depth++
	}
	for _, child := range node.Children {
		lines = append(lines, b.outline(child, testID, depth)...)
	}
	return lines
}

var fieldLine = lazy.Regexp(
	`^( *)- '?(?:textbox|searchbox|spinbutton|combobox)(?: "(?:[^"\\]|\\.)*")?(?: \[[^\]]*\])*'?(:.*)?$`,
)

var snapshotRefs = lazy.Regexp(` \[(?:ref|cursor)=\w+\]`)

// replaceValues returns the lines of an accessibility snapshot, with each field value replaced by the result of
// with. A snapshot prints even passwords.
func replaceValues(snapshot string, with func(value string) string) []string {
	var lines []string
	fieldIndent := -1
	for line := range strings.SplitSeq(snapshotRefs().ReplaceAllString(snapshot, ""), "\n") {
		content := strings.TrimLeft(line, " ")
		indent := len(line) - len(content)
		if indent <= fieldIndent {
			fieldIndent = -1
		}
		if fieldIndent >= 0 && !strings.HasPrefix(content, "- /") && !strings.HasPrefix(content, "- option") {
			_, value, _ := strings.Cut(content, ": ")
			line = line[:indent] + "- text: " + with(value)
		} else if match := fieldLine().FindStringSubmatch(line); match != nil {
			fieldIndent = indent
			if len(match[2]) > 1 {
				line = strings.TrimSuffix(line, match[2]) + ": " + with(strings.TrimSpace(match[2][1:]))
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func (b *itemBuilder) filterSnapshot(snapshot string) []string {
	lines := replaceValues(snapshot, b.withholdField)
	for i, line := range lines {
		if strings.HasPrefix(strings.TrimLeft(line, " "), "- /url: ") {
			lines[i] = b.withoutQueryValues(line)
		}
	}
	return lines
}

var (
	searchWord = lazy.Regexp(`[\pL\pN]{3,}`)
	callName   = lazy.Regexp(`\w+\(|\w+:`)
)

// These match a line of an outline or of an accessibility snapshot.
var (
	surroundingLine = lazy.Regexp(
		`^(?:<(?:header|nav|aside|footer)\b|(?:- '?|<[^>]* role=")(?:banner|navigation|complementary|contentinfo)\b)`,
	)
	mainLine    = lazy.Regexp(`^(?:<main\b|(?:- '?|<[^>]* role=")main\b)`)
	headingLine = lazy.Regexp(`^(?:<h1\b|- '?heading .*\[level=1\])`)
	alertLine   = lazy.Regexp(
		`^ *(?:- '?alert|- .*\[invalid\]|<[^>]* (?:role="alert|aria-invalid="true|class="[^"]*(?:error|invalid)))`,
	)
)

// regionRanks gives each line 1 in the main content, -1 in a banner, navigation, sidebar or footer, and else 0. The
// main heading makes main content of the rest of its region, since an error page may have its message in a banner.
func regionRanks(lines []string) []int {
	type region struct{ indent, rank int }
	open := []region{{indent: -1}}
	ranks := make([]int, len(lines))
	for i, line := range lines {
		content := strings.TrimLeft(line, " ")
		indent := len(line) - len(content)
		open = slices.DeleteFunc(open, func(r region) bool { return r.indent >= indent })
		switch {
		case surroundingLine().MatchString(content):
			open = append(open, region{indent, -1})
		case mainLine().MatchString(content):
			open = append(open, region{indent, 1})
		case headingLine().MatchString(content):
			open[len(open)-1].rank = 1
		}
		ranks[i] = open[len(open)-1].rank
	}
	return ranks
}

// relevantLines fits a page into an item, in the page's order. It keeps alerts and the lines that share rare words with
// what the test looked for, then their neighbours, then the main content.
func (b *itemBuilder) relevantLines(lines []string, s *symptom) string {
	lines = strings.Split(b.mask(strings.Join(lines, "\n")), "\n")
	score := make([]float64, len(lines))
	lower := make([]string, len(lines))
	for i, line := range lines {
		lines[i] = b.truncate(line, maxLineSize)
		lower[i] = strings.ToLower(lines[i])
	}
	favour := func(matches func(line string) bool) {
		var hits []int
		for i := range lower {
			if matches(lower[i]) {
				hits = append(hits, i)
			}
		}
		for _, hit := range hits {
			for near := max(0, hit-2); near <= min(len(lines)-1, hit+2); near++ {
				score[near] += 1 / float64(len(hits)*(1+4*max(near-hit, hit-near)))
			}
		}
	}
	favour(alertLine().MatchString)
	sought := strings.ToLower(callName().ReplaceAllString(s.locator, "") + " " + s.expected)
	for _, word := range searchWord().FindAllString(sought, 20) {
		favour(func(line string) bool { return strings.Contains(line, word) })
	}
	ranks := regionRanks(lines)
	order := make([]int, len(lines))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Or(cmp.Compare(score[j], score[i]), ranks[j]-ranks[i]) })
	kept, size := 0, 0
	for ; kept < len(order) && size+len(lines[order[kept]]) < maxPageSize; kept++ {
		size += len(lines[order[kept]]) + len("\n…\n")
	}
	b.omit("page lines", len(order)-kept)
	var out strings.Builder
	last := -1
	for _, i := range slices.Sorted(slices.Values(order[:kept])) {
		if i != last+1 {
			out.WriteString("…\n")
		}
		out.WriteString(lines[i] + "\n")
		last = i
	}
	if last != len(lines)-1 {
		out.WriteString("…\n")
	}
	return out.String()
}
