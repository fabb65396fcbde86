package flow

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// shortList is how many bytes of text a list may hold and still go on one line.
const shortList = 60

// YAML returns the form of f that people review and keep in git. Parse reads it back.
func (f Flow) YAML() string {
	root := mapping()
	root.text("goal", f.Goal)
	root.text("expected", f.Expected)
	root.add("notes", list(f.Notes, noteNode))
	root.add("services", list(f.Services, serviceNode))
	root.add("steps", list(f.Steps, stepNode))

	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(root.Node); err != nil {
		panic(err) // The nodes are valid UTF-8 and the writer cannot fail.
	}
	return spaceOut(escapeDirectionMarks(out.String()))
}

// escapeDirectionMarks spells out the marks that would reorder a command on a
// reviewer's screen. textNode has put every text that holds one in double quotes.
func escapeDirectionMarks(source string) string {
	var out strings.Builder
	for _, r := range source {
		if unicode.Is(unicode.Bidi_Control, r) {
			fmt.Fprintf(&out, `\u%04X`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// spaceOut puts an empty line before each top-level list and between steps.
func spaceOut(source string) string {
	var out strings.Builder
	inSteps, previous := false, ""
	for line := range strings.Lines(source) {
		opensList := line == "notes:\n" || line == "services:\n" || line == "steps:\n"
		nextStep := inSteps && previous != "steps:\n" && strings.HasPrefix(line, "  - ")
		if opensList && previous != "" || nextStep {
			out.WriteByte('\n')
		}
		out.WriteString(line)
		inSteps, previous = inSteps || line == "steps:\n", line
	}
	return out.String()
}

func noteNode(note Note) *yaml.Node {
	m := mapping()
	m.text("kind", note.Kind)
	m.text("title", note.Title)
	m.text("text", note.Text)
	return m.Node
}

func serviceNode(s Service) *yaml.Node {
	m := mapping()
	m.text("repo", s.Repo)
	m.text("setup", s.Setup)
	m.text("run", s.Run)
	m.text("ready", s.Ready)
	return m.Node
}

func stepNode(s Step) *yaml.Node {
	m := mapping()
	m.text("id", s.ID)
	m.text("title", s.Title)
	if s.Parallel {
		m.add("parallel", &yaml.Node{Kind: yaml.ScalarNode, Value: "true"})
	}
	m.text("do", s.Do)
	m.add("points", list(s.Points, textNode))
	m.add("criteria", list(s.Criteria, textNode))
	m.add("branches", list(s.Branches, branchNode))
	m.number("max_visits", s.MaxVisits)
	m.add("checks", list(s.Checks, checkNode))
	return m.Node
}

func branchNode(b Branch) *yaml.Node {
	m := mapping()
	m.text("when", b.When)
	m.text("to", b.To)
	return m.Node
}

func checkNode(c Check) *yaml.Node {
	m := mapping()
	m.text("run", c.Run)
	m.number("exit", c.Exit)
	contains := list(c.Contains, textNode)
	if all := strings.Join(c.Contains, ", "); len(all) <= shortList && !strings.Contains(all, "\n") {
		contains.Style = yaml.FlowStyle
	}
	m.add("contains", contains)
	covers := list(c.Covers, numberNode)
	covers.Style = yaml.FlowStyle
	m.add("covers", covers)
	return m.Node
}

// mappingNode builds a YAML mapping, and leaves out what is empty.
type mappingNode struct{ *yaml.Node }

func mapping() mappingNode { return mappingNode{&yaml.Node{Kind: yaml.MappingNode}} }

func (m mappingNode) add(key string, value *yaml.Node) {
	if value.Value != "" || len(value.Content) > 0 {
		m.Content = append(m.Content, textNode(key), value)
	}
}

func (m mappingNode) text(key, value string) { m.add(key, textNode(value)) }

func (m mappingNode) number(key string, value int) {
	if value != 0 {
		m.add(key, numberNode(value))
	}
}

func list[T any](items []T, node func(T) *yaml.Node) *yaml.Node {
	sequence := &yaml.Node{Kind: yaml.SequenceNode}
	for _, item := range items {
		sequence.Content = append(sequence.Content, node(item))
	}
	return sequence
}

func numberNode(n int) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.Itoa(n)} }

func textNode(s string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ToValidUTF8(s, "\uFFFD")}
	// A block of lines does not keep white space at its edges, or unusual line ends.
	body := strings.TrimSuffix(s, "\n")
	raggedBlock := strings.Contains(s, "\n") && (body == "" || strings.TrimSpace(body) != body)
	if raggedBlock || strings.ContainsFunc(s, func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsGraphic(r) }) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}
