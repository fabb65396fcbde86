package flow

import (
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/text"
)

// The types here are a flow as a model writes it. They are flat and plain, so
// that a small local model can fill them.

type noteReply struct {
	Kind  string `json:"kind,omitempty" enum:"note,config"`
	Title string `json:"title,omitempty"`
	Text  string `json:"text"`
}

type serviceReply struct {
	Repo  string `json:"repo,omitempty" jsonschema:"empty unless there are several repositories"`
	Setup string `json:"setup,omitempty" jsonschema:"shell command that prepares it, or empty"`
	Run   string `json:"run" jsonschema:"shell command that runs it in the foreground"`
	Ready string `json:"ready,omitempty" jsonschema:"shell command that succeeds once it is up"`
}

type stepReply struct {
	ID        string   `json:"id,omitempty" jsonschema:"short and unique, such as add-to-cart"`
	Title     string   `json:"title"`
	Do        string   `json:"do,omitempty"`
	Points    []string `json:"points,omitempty"`
	Criteria  []string `json:"criteria,omitempty"`
	Branches  []Branch `json:"branches,omitempty"`
	MaxVisits int      `json:"max_visits,omitempty"`
	Parallel  bool     `json:"parallel,omitempty"`
	Writable  bool     `json:"writable,omitempty"`
}

// plainStepReply is a step of setup or teardown, which nothing branches to.
type plainStepReply struct {
	Title    string   `json:"title"`
	Do       string   `json:"do"`
	Criteria []string `json:"criteria,omitempty"`
	Writable bool     `json:"writable,omitempty"`
}

type variableReply struct {
	Name     string `json:"name"`
	Replaces string `json:"replaces,omitempty" jsonschema:"the exact text that it stands for, or empty"`
}

func cleanText(s string) string { return strings.TrimSpace(text.Clean(s)) }

// cleanList drops empty and repeated items.
func cleanList(items []string) []string {
	var kept []string
	for _, item := range items {
		item = cleanText(item)
		if item != "" && !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func notesOf(replies []noteReply) []Note {
	var notes []Note
	for _, n := range replies {
		if !isBlank(n.Text) {
			notes = append(notes, Note{Kind: n.Kind, Title: cleanText(n.Title), Text: cleanText(n.Text)})
		}
	}
	return notes
}

func servicesOf(replies []serviceReply) []Service {
	var services []Service
	for _, s := range replies {
		if !isBlank(s.Run) {
			services = append(services,
				Service{Repo: cleanText(s.Repo), Setup: cleanText(s.Setup), Run: cleanText(s.Run), Ready: cleanText(s.Ready)})
		}
	}
	return services
}

func plainSteps(replies []plainStepReply) []Step {
	var steps []Step
	for _, r := range replies {
		steps = append(steps, stepReply{Title: r.Title, Do: r.Do, Criteria: r.Criteria, Writable: r.Writable}.toStep())
	}
	return steps
}

// toStep converts the reply and corrects its unambiguous mistakes. Validate refuses the others.
func (r stepReply) toStep() Step {
	s := Step{
		ID: cleanID(r.ID), Title: cleanText(r.Title), Do: cleanText(r.Do),
		Points: cleanList(r.Points), Criteria: cleanList(r.Criteria),
		MaxVisits: max(r.MaxVisits, 0), Parallel: r.Parallel, Writable: r.Writable,
	}
	for _, b := range r.Branches {
		if to := cleanID(b.To); strings.EqualFold(to, End) {
			s.Branches = append(s.Branches, Branch{When: cleanText(b.When), To: End})
		} else if to != "" || !isBlank(b.When) {
			s.Branches = append(s.Branches, Branch{When: cleanText(b.When), To: to})
		}
	}
	return s
}

func cleanID(id string) string {
	id = cleanText(id)
	if id == "" || isValidID(id) {
		return id
	}
	return slug(id)
}
